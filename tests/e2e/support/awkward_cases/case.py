"""The form of a case, and the pieces that many cases share."""

from dataclasses import dataclass, field

from batching import SUFFIX, head

PLAIN = "$ { return 0; }"
PASTE = "#define CAT_(a, b) a##b\n#define CAT(a, b) CAT_(a, b)\n"
QUOTE = "#define STR_(a) #a\n#define STR(a) STR_(a)\n"
SIZE = "struct s { char c; int i; }; $ { return sizeof(struct s); }"
NEXT = "$ { return next(); }"
OPAQUE = "__attribute__((noinline))"


@dataclass
class Case:
    sources: list
    # What each function returns when first called. None leaves it to the comparison.
    expected: list | None = None
    header: str = ""
    # Whether the kernels are ordinary, and so must share a batch.
    batches: bool = False
    # A name that all of the functions have in their sources.
    entry: str = ""
    options: dict = field(default_factory=dict)

    def write(self, twins, name, language):
        """Returns the manifest's entry for each symbol."""
        twins.write(f"{name}/h.h", self.header + "\n")
        kernels = {}
        for index, source in enumerate(self.sources):
            symbol, path = f"{name}_{index}", f"{name}/{index}{SUFFIX[language]}"
            text = (source if "@" in source else "@" + source).replace("@", '#include "h.h"\n')
            twins.write(path, text.replace("$", head(language, self.entry or symbol)))
            renamed = {"entry": self.entry, "symbol": symbol} if self.entry else {}
            # The other cases meet in batches with mixed includes, where any may be left over.
            apart = {"defines": {"CASE": name}} if self.batches else {}
            kernels[symbol] = {"source": path, **renamed, **apart, **self.options}
        return kernels


def each(template, *values):
    return [template.replace("`", str(value)) for value in values or (1, 2)]


def ordinary(template, **options):
    """Two kernels that must batch, and return the 1 and the 2 that stand for "`"."""
    return Case(each(template), [1, 2], batches=True, **options)


def per_file(header):
    """A header whose next() counts separately for each file."""
    return Case([NEXT, NEXT], [1, 1], header)
