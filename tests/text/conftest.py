import pytest

from model_build.data.annotations import BadData
from model_build.text.scripts import KNOWN, font_files


@pytest.fixture(scope="session")
def fonts():
    try:
        for script in KNOWN:
            for pattern in script.held_out_fonts.split():
                font_files(pattern)
    except BadData:
        pytest.skip("needs the packages of model_build/text/packages.txt")
