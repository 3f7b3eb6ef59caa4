"""
The peer for naming things: OpenCV's ORB, FLANN's LSH over all the examples, and RANSAC on the best three. It
also times OpenCV's SIFT. Prints the answers and the processor seconds as JSON. All runs on one thread.

    opencv_objects.py EXAMPLES FRAMES      two folders of JPEG files
"""

import json
import sys
import time
from pathlib import Path

import cv2
import numpy as np

EXAMPLE_SIDE = 320
FRAME_POINTS = 1000
KEY_BITS = 18
FARTHEST_CODE = 64
TRIED = 3

# Points of an example, hash tables, and inliers for a name. The first is the fastest of those tried that
# names 99% of the covers.
SETTINGS = {"accurate": (500, 10, 10), "quick": (300, 6, 12)}


class Recogniser:
    def __init__(self, paths, example_points, tables, least_inliers):
        self.least_inliers = least_inliers
        self.names = [path.stem for path in paths]
        orb, places, codes, owners = cv2.ORB_create(example_points), [], [], []
        for number, path in enumerate(paths):
            grey = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
            scale = EXAMPLE_SIDE / max(grey.shape)
            small = cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
            points, found = orb.detectAndCompute(small, None)
            if points:
                places.append(cv2.KeyPoint_convert(points))
                codes.append(found)
                owners += [number] * len(points)
        self.places, self.codes, self.owners = np.vstack(places), np.vstack(codes), np.array(owners)
        lsh = {"algorithm": 6, "table_number": tables, "key_size": KEY_BITS, "multi_probe_level": 0}
        self.index = cv2.flann_Index(self.codes, lsh)
        self.orb = cv2.ORB_create(FRAME_POINTS)

    def name(self, jpeg):
        points, codes = self.orb.detectAndCompute(cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE), None)
        if not points:
            return None
        nearest, distances = (array[:, 0] for array in self.index.knnSearch(codes, 1, params={}))
        is_near = (nearest >= 0) & (distances <= FARTHEST_CODE)
        nearest, places = nearest[is_near], cv2.KeyPoint_convert(points)[is_near]
        owners = self.owners[nearest]
        votes = np.bincount(owners, (FARTHEST_CODE - distances[is_near]) ** 2)
        for example in np.argsort(-votes)[:TRIED]:
            own = owners == example
            if own.sum() < self.least_inliers:
                continue
            _, inliers = cv2.findHomography(self.places[nearest[own]], places[own], cv2.USAC_FAST, 5)
            if inliers is not None and inliers.sum() >= self.least_inliers:
                return self.names[example]
        return None


def timed(function, inputs):
    """The results, and the mean seconds of the better of two rounds."""
    best = float("inf")
    for _ in range(2):
        began = time.process_time()
        results = list(map(function, inputs))
        best = min(best, time.process_time() - began)
    return results, best / len(inputs)


def main():
    cv2.setNumThreads(1)
    examples, frames = (sorted(Path(folder).iterdir()) for folder in sys.argv[1:3])
    jpegs = [np.fromfile(path, "u1") for path in frames]
    orb = {name: timed(Recogniser(examples, *settings).name, jpegs) for name, settings in SETTINGS.items()}
    half = cv2.resize(cv2.imdecode(jpegs[0], cv2.IMREAD_GRAYSCALE), (320, 240), interpolation=cv2.INTER_AREA)
    sift = cv2.SIFT_create(512)
    _, sift_seconds = timed(lambda grey: sift.detectAndCompute(grey, None), [half] * 10)
    print(json.dumps({"version": cv2.__version__, "orb": orb, "sift": sift_seconds}))


if __name__ == "__main__":
    main()
