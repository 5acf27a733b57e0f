"""Finding input files, and naming results after them."""

import os
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from pathlib import Path

from .._io.streams import is_stream
from ._console import format_error
from ._manifest import is_result

IMAGE_SUFFIXES = (
    ".avif", ".bmp", ".btf", ".gif", ".heic", ".heif", ".hif", ".j2k", ".jfif", ".jp2", ".jpe",
    ".jpeg", ".jpg", ".pbm", ".pgm", ".png", ".pnm", ".ppm", ".svs", ".tga", ".tif", ".tiff",
    ".webp",
)  # fmt: skip
LABEL_MAP_SUFFIXES = (".png", ".tif", ".tiff", ".bmp", ".pgm", ".npy")
_SYSTEM_NAME_PREFIXES = (".", "__MACOSX", "@eaDir", "$RECYCLE.BIN")


def find_files(
    root: Path, suffixes: Collection[str] = IMAGE_SUFFIXES
) -> tuple[list[Path], list[str]]:
    """Return the non-hidden files with these suffixes below ``root``, and any error messages."""
    files, errors = [], []

    def visit_directory(directory: Path, ancestors: set[Path]) -> None:
        if (resolved := directory.resolve()) in ancestors:  # A cycle of symbolic links.
            return
        try:
            for path in sorted(directory.iterdir()):
                if path.name.startswith(_SYSTEM_NAME_PREFIXES):
                    continue
                if path.is_dir():
                    visit_directory(path, ancestors | {resolved})
                elif path.suffix.lower() in suffixes:
                    files.append(path)
        except OSError as error:
            errors.append(format_error(error))

    visit_directory(root, set())
    return files, errors


def find_label_maps(
    path: Path, tag: str, suffixes: Collection[str] = LABEL_MAP_SUFFIXES
) -> dict[str, list[Path]]:
    """Return the label maps at ``path`` by image name, such as "sub/a" for ``sub/a<tag>.png``."""
    if not (path.exists() or is_stream(path)):
        raise FileNotFoundError(f"{path}: no such file or directory")
    files, errors = find_files(path, suffixes) if path.is_dir() else ([path], [])
    if errors:
        raise OSError(errors[0])
    if path.is_dir():
        # Beside files that carry the tag, other images are not label maps.
        tagged = [file for file in files if file.stem.endswith(tag)]
        files = tagged or [file for file in files if not is_result(file)]
    if not files:
        raise ValueError(f"{path}: no label maps ({', '.join(suffixes)}) in this directory")
    by_name = defaultdict(list)
    for file in files:
        name = file.relative_to(path if path.is_dir() else path.parent).with_suffix("")
        by_name[normalize_name(name.as_posix()).removesuffix(tag)].append(file)
    # The labels of a GeoTIFF are written twice, as PNG and as TIFF.
    return {
        name: same[:1] if len(same) > 1 and all(map(is_result, same)) else same
        for name, same in by_name.items()
    }


def match_image_name(name: str, names: Collection[str]) -> str | None:
    """Return ``name`` or, since a stem may keep its image's extension, ``name`` without that."""
    name = normalize_name(name)
    if name not in names and Path(name).suffix.lower() in (*IMAGE_SUFFIXES, ".npy"):
        name = name.rpartition(".")[0]
    return name if name in names else None


def get_only_file(files: list[Path]) -> Path:
    if len(files) > 1:
        raise ValueError(f"{files[0]} and {files[1]} are for the same image; keep one")
    return files[0]


def normalize_name(name: str) -> str:
    """Compose accents, which macOS stores as separate characters."""
    return unicodedata.normalize("NFC", name)


def disambiguate_names(names: Mapping[Path, Path]) -> dict[Path, Path]:
    """Return each file's name, with more of its parent directories if two files share one."""
    if len(set(names.values())) == len(names):
        return dict(names)
    common = os.path.commonpath([os.path.abspath(file.parent) for file in names])  # noqa: PTH100
    return {file: Path(os.path.relpath(file, common)) for file in names}


def choose_result_stems(names: Collection[Path]) -> list[Path]:
    """Drop each extension unless stems collide, as they may on a case-insensitive file system."""
    key_counts = Counter(
        key for name in names for key in {_fold_case(name), _fold_case(name.with_suffix(""))}
    )
    stem_counts: Counter[str] = Counter()
    stems = []
    for name in names:
        stem = name.with_suffix("") if key_counts[_fold_case(name.with_suffix(""))] == 1 else name
        stem_counts[_fold_case(stem)] += 1
        occurrence = stem_counts[_fold_case(stem)]
        stems.append(stem if occurrence == 1 else stem.with_name(f"{stem.name}~{occurrence}"))
    return stems


def _fold_case(name: Path) -> str:
    return normalize_name(str(name)).casefold()
