from .holdings import by_asset as by_asset
from .options import Reading as Reading
from .prices import Prices as Prices
from .reading import load_prices as load_prices
from .reading import read_prices as read_prices
from .sample import sample_prices as sample_prices
from .targets import Targets as Targets
