// Checks QuantLib's option prices, deltas and a copula against their closed forms.

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <ql/experimental/fx/blackdeltacalculator.hpp>
#include <ql/instruments/payoffs.hpp>
#include <ql/math/copulas/gumbelcopula.hpp>
#include <ql/pricingengines/blackcalculator.hpp>

namespace {

void expect_near(double found, double right, const char* what) {
  if (std::abs(found - right) < 1e-9) return;
  std::fprintf(stderr, "%s is %.12g, not %.12g\n", what, found, right);
  std::exit(1);
}

double normal(double x) { return std::erfc(-x / std::sqrt(2.0)) / 2; }

}  // namespace

int main() {
  using QuantLib::Option;
  const double spot = 100, discount = 0.95, deviation = 0.3, forward = spot / discount;
  for (int strike = 60; strike <= 160; strike += 5) {
    const double d1 = std::log(forward / strike) / deviation + deviation / 2;
    const double call = discount * (forward * normal(d1) - strike * normal(d1 - deviation));
    const auto price = [&](Option::Type type) {
      return QuantLib::BlackCalculator(type, strike, forward, deviation, discount).value();
    };
    expect_near(price(Option::Call), call, "a call's price");
    expect_near(price(Option::Put), call - spot + discount * strike, "a put's price");

    expect_near(QuantLib::PlainVanillaPayoff(Option::Put, strike)(spot),
                std::fmax(strike - spot, 0), "a put's payoff");
    expect_near(QuantLib::GapPayoff(Option::Call, strike, 50)(spot), spot >= strike ? 50 : 0,
                "a gap call's payoff");

    const QuantLib::BlackDeltaCalculator deltas(Option::Call, QuantLib::DeltaVolQuote::Spot, spot,
                                                discount, 1, deviation);
    expect_near(deltas.deltaFromStrike(strike), normal(d1), "a call's delta");

    const double x = strike / 200.0;
    expect_near(QuantLib::GumbelCopula(2)(x, x), std::pow(x, std::sqrt(2.0)), "Gumbel's copula");
  }
  std::puts("option payoffs, prices, deltas and a copula were run against closed forms");
}
