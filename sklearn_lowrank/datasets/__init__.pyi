from ._fetchers import fetch_bsds500 as fetch_bsds500
from ._fetchers import fetch_orl as fetch_orl
from ._fetchers import fetch_yale as fetch_yale
from ._scenes import make_noisy_scene as make_noisy_scene
