"""Pictures and text of an episode. Nothing here is drawn, or imported, before the first frame.

A ``History`` follows the episode; a ``Scene`` is all that one view may show of it; and ``frames``
and ``text`` draw a scene and nothing else. So ``scene.py`` alone decides what stays hidden.
"""

from fbg_gym.rendering.display import RENDER_FPS, RENDER_MODES, Display
from fbg_gym.rendering.scene import VIEWS, View

__all__ = ["RENDER_FPS", "RENDER_MODES", "VIEWS", "Display", "View"]
