"""Runs libfilters on the CPU, and checks it against plain Python."""

import ctypes
import random
import sys

from checking import expect_close

WIDTH, HEIGHT = 150, 70
Image = ctypes.c_float * (WIDTH * HEIGHT)


def blurred(image: list[float], radius: int) -> list[float]:
    def at(x: int, y: int) -> float:
        return image[min(max(y, 0), HEIGHT - 1) * WIDTH + min(max(x, 0), WIDTH - 1)]

    offsets = range(-radius, radius + 1)
    return [
        sum(at(x + i, y + j) for i in offsets for j in offsets) / len(offsets) ** 2
        for y in range(HEIGHT)
        for x in range(WIDTH)
    ]


def main(path: str) -> None:
    library = ctypes.CDLL(path)
    generator = random.Random(1)
    image = Image(*(generator.uniform(1, 2) for _ in range(WIDTH * HEIGHT)))
    blur, sharp = Image(), Image()
    size = WIDTH, HEIGHT
    for radius in (1, 2):
        library[f"blur_{radius}"](image, *size, blur, *size)
        expect_close(f"blur_{radius}", blur, blurred(list(image), radius))
    library.sharpen(image, *size, blur, *size, ctypes.c_float(0.5), sharp, *size)
    expect_close("sharpen", sharp, [a + 0.5 * (a - b) for a, b in zip(image, blur, strict=True)])


if __name__ == "__main__":
    main(sys.argv[1])
