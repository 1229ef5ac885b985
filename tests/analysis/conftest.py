import pytest
from PIL import Image
from sklearn.datasets import load_sample_image


@pytest.fixture(scope="session")
def pagoda():
    return Image.fromarray(load_sample_image("china.jpg"))
