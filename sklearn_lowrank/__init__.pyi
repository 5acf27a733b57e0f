from . import datasets as datasets
from . import metrics as metrics
from . import model_selection as model_selection
from . import morphology as morphology
from . import plotting as plotting
from ._estimators.across_images import AcrossImages as AcrossImages
from ._estimators.flrsc import FLRSC as FLRSC
from ._estimators.gabor import GaborFeatures as GaborFeatures
from ._estimators.multi_kernel_gram import MultiKernelGram as MultiKernelGram
from ._estimators.per_image import PerImage as PerImage
from ._estimators.superpixel_features import SuperpixelFeatures as SuperpixelFeatures
from ._estimators.superpixels import AMRSuperpixels as AMRSuperpixels
from ._estimators.superpixels import SuperpixelTransformer as SuperpixelTransformer
from ._estimators.wtspsc import WTSPSC as WTSPSC
from ._image.cache import clear_cache as clear_cache
from ._image.cache import set_cache_size as set_cache_size
from ._image.compute_superpixels import compute_superpixels as compute_superpixels
from ._image.record import SuperpixelRecord as SuperpixelRecord
from ._image.segment import segment as segment
from ._image.solve import Hierarchy as Hierarchy
from ._image.solve import ImageSolution as ImageSolution

__version__: str
