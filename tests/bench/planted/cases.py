"""The planted regressions, each with where it was planted, and the harmless rebuilds."""

from dataclasses import dataclass, replace

from bench.planted.builds import Build


@dataclass(frozen=True)
class Regression:
    name: str
    base: Build
    new: Build
    function: str  #: The source function that was made slower.
    #: The slower loop's file, a text on its first line, and how many lines it has.
    loop: tuple[str, str, int] | None = None
    fact: str | None = None  #: One that must be said of that loop.


IMAGES = Build("images", "gcc -O3 -g")
HASHES = Build("hashes", "gcc -O2 -g")
JSON = Build("json", "g++ -O2 -g -DNDEBUG")
ALGORITHMS = Build("algorithms", "g++ -O3 -g")
CRATES = Build("crates", "rustc -O -g")

WRITE, PERLIN, DXT = "stb/stb_image_write.h", "stb/stb_perlin.h", "stb/stb_dxt.h"
NUMERIC, ALGOBASE = "bits/stl_numeric.h", "bits/stl_algobase.h"
NOINLINE = "__attribute__((noinline)) "
SCALE = "algorithms.cpp", "for (size_t i = 0; i < from", 1
BRIGHTEN = "crates.rs", "for byte in bytes.iter_mut", 1
ACCUMULATE = NUMERIC, "for (; __first != __last; ++__first)", 1
LOWER_BOUND = ALGOBASE, "while (__len > 0)", 1
FNV = "fnv/lib.rs", "for byte in bytes.iter()", 1
XXH64 = "xxhash.h", "v1 = XXH64_round(v1, XXH_get64bits(input)); input+=8;", 5


def using(build, command):
    return replace(build, command=command)


def before(build, file, text, addition):
    return build.edit(file, text, addition + text)


def shifted(build, file, lines=7):
    """With all of a file's lines further down."""
    first = {
        "algorithms.cpp": "// The C++",
        "crates.rs": "// Checksums",
        WRITE: "/* stb_image_write",
    }
    return before(build, file, first.get(file, "#ifndef XXHASH_H_5627135585666179"), "\n" * lines)


def stripped(build):
    return using(build, build.command.replace(" -g", ""))


def planted(name, base, file, old, new, function, loop=None):
    return Regression(name, base, base.edit(file, old, new), function, loop)


def outlined(name, base, file, text, function):
    return planted(name, base, file, text, NOINLINE + text, function)


def without_packets(name, compiler):
    base = Build("matrices", f"{compiler} -O2 -g -DNDEBUG")
    new = base.flags("-DEIGEN_DONT_VECTORIZE")
    loop = "Eigen/src/Core/Redux.h", "for(Index i = 1; i < xpr.innerSize(); ++i)", 1
    return Regression(name, base, new, "redux", loop, "was 128-bit vector code, now scalar")


def at_os(name, base, file, text, function, loop=None):
    small = '__attribute__((noinline, optimize("Os"))) '
    return planted(name, base, file, text, small + text, function, loop)


CLANG_IMAGES = using(IMAGES, "clang -O2 -g")
CLANG_ALGORITHMS = using(ALGORITHMS, "clang++ -O2 -g")
CLANG_JSON = using(JSON, "clang++ -O2 -g -DNDEBUG")
SCALAR_XXH3 = HASHES.flags("-DXXH_VECTOR=XXH_SCALAR")
BARRIER = 'asm volatile("" ::: "memory")'

REGRESSIONS = [
    # Lost vectorization
    planted(
        "a barrier in scale, lines shifted",
        shifted(ALGORITHMS, "algorithms.cpp"),
        "algorithms.cpp",
        "to[i] = from[i] * factor;",
        f"{{ to[i] = from[i] * factor; {BARRIER}; }}\n\n",
        "scale",
        SCALE,
    ),
    planted(
        "a barrier in std::accumulate, clang",
        CLANG_ALGORITHMS,
        NUMERIC,
        "__init = _GLIBCXX_MOVE_IF_20(__init) + *__first;",
        f"{{ __init += *__first; {BARRIER}; }}",
        "accumulate",
        ACCUMULATE,
    ),
    planted(
        "an early exit in brighten",
        CRATES,
        "crates.rs",
        "*byte = byte.sat",
        "if *byte == 0 && black_box(false) { break; }\n*byte = byte.sat",
        "brighten",
        BRIGHTEN,
    ),
    Regression("XXH3 without SSE2", HASHES, SCALAR_XXH3, "XXH3_accumulate"),
    planted(
        "a division in the PNG filter",
        IMAGES,
        WRITE,
        "est += abs((signed char) line_buffer[i]);",
        "est += abs((signed char) line_buffer[i]) * x / *(volatile int *)&x;",
        "stbi_write_png_to_mem",
        (WRITE, "for (i = 0; i < x*n; ++i) {", 1),
    ),
    planted(
        "opaque sums in adler",
        CRATES,
        "adler/src/algo.rs",
        "a_vec += val;",
        "a_vec += core::hint::black_box(val); a_vec %= MOD;",
        "compute",
        ("adler/src/algo.rs", "chunk.chunks_exact(4)", 1),
    ),
    without_packets("Eigen's scalar loop does all the work", "g++"),
    without_packets("Eigen's scalar loop does all the work, clang", "clang++"),
    # Lost inlining
    outlined(
        "XXH64_round is called", HASHES, "xxhash.h", "static xxh_u64 XXH64_round", "XXH64_round"
    ),
    outlined(
        "the PNG matcher is called",
        IMAGES,
        WRITE,
        "static unsigned int stbiw__zlib_countm",
        "stbiw__zlib_countm",
    ),
    outlined(
        "Perlin's gradient is called, clang",
        CLANG_IMAGES,
        PERLIN,
        "static float stb__perlin_grad",
        "stb__perlin_grad",
    ),
    outlined(
        "StringEqual is called", JSON, "rapidjson/document.h", "bool StringEqual(", "StringEqual"
    ),
    planted(
        "sort's lambda is called",
        ALGORITHMS,
        "algorithms.cpp",
        "(int a, int b) {",
        f"(int a, int b) {NOINLINE}{{",
        "operator()",
    ),
    planted(
        "base64's decode_chunk is called",
        CRATES,
        "base64/src/decode.rs",
        "#[inline(always)]\nfn decode_chunk(",
        "#[inline(never)]\nfn decode_chunk(",
        "decode_chunk",
    ),
    # A heavier loop
    planted(
        "a division in FNV",
        CRATES,
        "fnv/lib.rs",
        "hash = hash ^ (*byte as u64);",
        "hash = (hash ^ (*byte as u64)) % (bytes.len() as u64 + 7);",
        "write",
        FNV,
    ),
    planted(
        "a division in lower_bound",
        ALGORITHMS,
        ALGOBASE,
        "_DistanceType __half = __len >> 1;",
        "static volatile long __two = 2;\n_DistanceType __half = __len / __two;",
        "__lower_bound",
        LOWER_BOUND,
    ),
    planted(
        "Adler-32 reduces at each byte",
        IMAGES,
        WRITE,
        "{ s1 += data[j+i]; s2 += s1; }",
        "{ volatile long m = 65521; s1 = (s1 % m + data[j+i]) % m % m; s2 = (s2 + s1) % m; }",
        "stbi_zlib_compress",
        (WRITE, "for (i=0; i < blocklen; ++i)", 1),
    ),
    planted(
        "JPEG quantizes by dividing, clang",
        CLANG_IMAGES,
        WRITE,
        "v = CDU[i]*fdtbl[j];",
        f"v = CDU[i]*fdtbl[j]; {{ volatile float one = 1; v = v{' / one' * 7}; }}",
        "stbiw__jpg_processDU",
        (WRITE, "for(y = 0, j=0; y < 8; ++y) {", 2),
    ),
    planted(
        "a remainder in XXH64",
        HASHES,
        "xxhash.h",
        "v3 = XXH64_round(v3, XXH_get64bits(input)); input+=8;",
        "v3 = XXH64_round(v3 % (len | 1), XXH_get64bits(input)); input+=8;",
        "XXH64_endian_align",
        XXH64,
    ),
    planted(
        "a division in DigitGen, clang",
        CLANG_JSON,
        "rapidjson/internal/dtoa.h",
        "p2 *= 10;",
        "static volatile uint64_t unit = 1; p2 = p2 * 10 / unit / unit;",
        "DigitGen",
        ("rapidjson/internal/dtoa.h", "for (;;) {", 9),
    ),
    # Flags and compilers
    at_os(
        "JPEG's blocks at -Os",
        IMAGES,
        WRITE,
        "static int stbiw__jpg_processDU(",
        "stbiw__jpg_processDU",
    ),
    at_os("scale at -Os", ALGORITHMS, "algorithms.cpp", "static void scale(", "scale", SCALE),
    Regression("xxHash, -O2 against -Os", HASHES, using(HASHES, "gcc -Os -g"), "XXH_memcpy"),
    Regression("xxHash without LTO", HASHES.flags("-O3 -flto"), HASHES.flags("-O3"), "XXH32"),
    Regression(
        "algorithms, clang against gcc",
        CLANG_ALGORITHMS,
        using(ALGORITHMS, "g++ -O2 -g"),
        "summarize",
    ),
    # Without debug information
    outlined(
        "XXH64_round is called, no -g",
        stripped(HASHES),
        "xxhash.h",
        "static xxh_u64 XXH64_round",
        "XXH64",
    ),
    planted(
        "a barrier in scale, no -g",
        stripped(ALGORITHMS),
        "algorithms.cpp",
        "to[i] = from[i] * factor;",
        f"{{ to[i] = from[i] * factor; {BARRIER}; }}",
        "summarize",
    ),
    # Others of these kinds
    planted(
        "a volatile store in scale, clang",
        shifted(CLANG_ALGORITHMS, "algorithms.cpp", 3),
        "algorithms.cpp",
        "to[i] = from[i] * factor;",
        "\n*(volatile float *)&to[i] = from[i] * factor;",
        "scale",
        SCALE,
    ),
    outlined(
        "A stream's Peek is called",
        JSON,
        "rapidjson/stream.h",
        "Ch Peek() const { return *src_; }",
        "Peek",
    ),
    planted(
        "itoa divides by a variable",
        CRATES,
        "itoa/src/lib.rs",
        "n /= 10000;",
        "n /= core::hint::black_box(10000 as $conv_fn); n /= core::hint::black_box(1 as $conv_fn);",
        "write",
        ("itoa/src/lib.rs", "while n >= 10000", 1),
    ),
    planted(
        "FindMember counts in memory, clang",
        CLANG_JSON,
        "rapidjson/document.h",
        "if (name.StringEqual(member->name))",
        "if (static volatile long n = 9; n = 99999999999 / (n | 1), "
        "name.StringEqual(member->name))",
        "FindMember",
        ("rapidjson/document.h", "for ( ; member != MemberEnd(); ++member)", 1),
    ),
    planted(
        "a division in DXT's dot products",
        IMAGES,
        DXT,
        "dots[i] = block[i*4+0]*dirr +",
        "dots[i] = (int)(block[i*4+0] / (1.0L + i) * (1.0L + i) "
        "/ (1.0L + 1e-19L * dirg) + .5L)*dirr +",
        "stb__MatchColorsBlock",
    ),
    planted(
        "a longer lane in XXH64, clang",
        using(HASHES, "clang -O2 -g"),
        "xxhash.h",
        "v2 = XXH64_round(v2, XXH_get64bits(input)); input+=8;",
        "v2 = XXH64_round(XXH64_round(v2, len), XXH_get64bits(input)); input+=8;",
        "XXH64_endian_align",
        XXH64,
    ),
]

ALWAYS = "inline __attribute__((always_inline))"


def jobs_inlined(build, file):
    return build.edit(file, "#define JOB __attribute__((noinline))", f"#define JOB static {ALWAYS}")


def both(name, base, change):
    """With and without debug information."""
    return [(name, base, change(base)), (f"{name}, no -g", stripped(base), change(stripped(base)))]


HARMLESS = [
    ("stb's lines shift", IMAGES, shifted(IMAGES, WRITE, 40)),
    ("xxHash's lines shift", HASHES, shifted(HASHES, "xxhash.h")),
    ("Rust's lines shift", CRATES, shifted(CRATES, "crates.rs")),
    (
        "stb's functions are sorted",
        IMAGES,
        IMAGES.flags("-ffunction-sections -Wl,--sort-section=name"),
    ),
    (
        "RapidJSON's functions are sorted",
        JSON,
        JSON.flags("-ffunction-sections -Wl,--sort-section=name"),
    ),
    ("Rust's hashes change", CRATES, CRATES.flags("-Cmetadata=other")),
    ("xxHash gets a prefix", HASHES, HASHES.flags("-DXXH_NAMESPACE=my_")),
    ("RapidJSON's namespace is renamed", JSON, JSON.flags("-Drapidjson=quick")),
    ("a Rust function is renamed", CRATES, CRATES.edit("crates.rs", "hash_bytes", "digest")),
    (
        "a lambda comes before sort's",
        ALGORITHMS,
        before(ALGORITHMS, "algorithms.cpp", "std::sort(", "[] { sink = 0; }();\n"),
    ),
    *both(
        "a C function is renamed", IMAGES, lambda b: b.flags("-Dstbiw__jpg_processDU=encode_block")
    ),
    *both("C jobs are inlined", IMAGES, lambda b: jobs_inlined(b, "images.c")),
    *both("C++ jobs are inlined", JSON, lambda b: jobs_inlined(b, "json.cpp")),
    *both(
        "Rust jobs are inlined",
        CRATES,
        lambda b: b.edit("crates.rs", "inline(never)", "inline(always)"),
    ),
    *both(
        "scale moves out of line",
        ALGORITHMS,
        lambda b: before(b, "algorithms.cpp", "static void scale", NOINLINE),
    ),
    *both(
        "XXH64's body moves out of line",
        HASHES,
        lambda b: b.edit(
            "xxhash.h",
            "XXH_FORCE_INLINE xxh_u64\nXXH64_endian",
            f"static {NOINLINE}xxh_u64\nXXH64_endian",
        ),
    ),
]
