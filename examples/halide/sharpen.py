"""Adds to an image some of its difference from a blurred copy."""

import halide as hl


@hl.generator(name="sharpen")
class Sharpen:
    image = hl.InputBuffer(hl.Float(32), 2)
    blurred = hl.InputBuffer(hl.Float(32), 2)
    amount = hl.InputScalar(hl.Float(32))
    output = hl.OutputBuffer(hl.Float(32), 2)

    def generate(self) -> None:
        x, y = hl.Var("x"), hl.Var("y")
        self.output[x, y] = self.image[x, y] + self.amount * (self.image[x, y] - self.blurred[x, y])

        # An autoscheduler plans for sizes like these.
        for buffer in (self.image, self.blurred, self.output):
            buffer.set_estimates([(0, 1024), (0, 1024)])
        self.amount.set_estimate(0.5)
