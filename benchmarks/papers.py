"""Both papers' tables, on faces and on images, each figure beside the published one."""

from . import paper_faces, paper_images

if __name__ == "__main__":
    paper_faces.main()
    paper_images.main()
