import random

from relay.manifest.coordinates import Coordinates


def test_versions_are_ordered_as_in_maven():
    before = ["-alpha", "-a2", "-beta", "-beta.2", "-beta.10", "-m1", "-rc1", "-SNAPSHOT"]
    labels = [*before, "", "-sp", "-jre", "-2"]
    versions = ["0.9.9", *(f"1.0.0{label}" for label in labels), "1.0.1", "1.9.0", "1.10.0"]
    shuffled = random.Random(1).sample(versions, len(versions))
    assert sorted(shuffled, key=lambda version: Coordinates("g", "n", version).order) == versions
