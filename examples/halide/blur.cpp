// A box blur that repeats the image's edge.
#include <Halide.h>

namespace {

class Blur : public Halide::Generator<Blur> {
 public:
  GeneratorParam<int> radius{"radius", 1};
  Input<Buffer<float, 2>> input{"input"};
  Output<Buffer<float, 2>> output{"output"};

  void generate() {
    const Var x("x");
    const Var y("y");
    const int side = 2 * radius + 1;
    const RDom offset(-side / 2, side);
    const Func edged = Halide::BoundaryConditions::repeat_edge(input);
    Func rows("rows");
    rows(x, y) = sum(edged(x + offset, y));
    output(x, y) = sum(rows(x, y + offset)) / (side * side);

    const int lanes = natural_vector_size<float>();
    output.parallel(y).vectorize(x, lanes, TailStrategy::GuardWithIf);
    rows.compute_at(output, y).vectorize(x, lanes);
  }
};

}  // namespace

HALIDE_REGISTER_GENERATOR(Blur, blur)
