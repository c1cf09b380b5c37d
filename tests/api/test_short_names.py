import pytest

from cperf.base.short_names import own_name, short_name, without_types

VECTOR = "std::vector<std::pair<int, long>, std::allocator<std::pair<int, long> > >"


@pytest.mark.parametrize(
    ("name", "width", "short"),
    [
        (f"{VECTOR}::clear()", 90, f"{VECTOR}::clear()"),
        (f"{VECTOR}::clear()", 60, "std::vector<std::pair<…>, std::allocator<…> >::clear()"),
        (f"{VECTOR}::clear()", 30, "std::vector<…>::clear()"),
        (f"{VECTOR}::clear()", 12, "…clear()"),
        (f"{VECTOR} ns::make<int>({VECTOR}&) [clone .cold]", 32, "ns::make<…>(…) [clone .cold]"),
        (f"{VECTOR}::operator<<({VECTOR}) const #2", 24, "…operator<<(…) const #2"),
        (f"bool operator< <int>({VECTOR})", 20, "operator< <…>(…)"),
        (f"{VECTOR}::operator->() const", 40, "std::vector<…>::operator->() const"),
        (f"{VECTOR}::operator unsigned long()", 45, "std::vector<…>::operator unsigned long()"),
        (f"(anonymous namespace)::f[abi:cxx11]({VECTOR})", 30, "(anonymous namespace)::f(…)"),
        (
            f"ns::Outer::run({VECTOR})::{{lambda(int)#1}}::operator()(int) const",
            45,
            "…run(…)::{lambda(…)#1}::operator()(…) const",
        ),
        (
            "<core::iter::Map<I,F> as core::iter::Iterator>::fold::{{closure}}::h0123456789abcdef",
            40,
            "<Map<…> as Iterator>::fold::{{closure}}",
        ),
        ("core::ptr::drop_in_place::<alloc::vec::Vec<app::Item>>", 24, "…ptr::drop_in_place::<…>"),
        (f"set_handler(void (*)(), {VECTOR})", 20, "set_handler(…)"),
        ("a_plain_name_that_is_long", 10, "a_plain_n…"),
    ],
)
def test_a_short_name_keeps_the_functions_own(name, width, short):
    assert short_name(name, width) == short


@pytest.mark.parametrize("piece", ["a<", ">)", "a::", " ", "<"])
def test_any_text_fits(piece):
    assert len(short_name(piece * 20000, 30)) <= 30


@pytest.mark.parametrize(
    ("name", "untyped", "own"),
    [
        (f"{VECTOR} ns::List<int>::add<char>(char) const & [clone .cold]", "ns::List::add", "add"),
        ("constexpr int& std::max(const _Tp&, const _Tp&)", "std::max", "max"),
        ("virtual thunk to A<int>::~A()", "A::~A", "A"),
        ("(anonymous namespace)::f[abi:cxx11](void (*)())", "f", "f"),
        ("A<int>::operator()(int) const", "A::operator()", ""),
        ("A::operator unsigned long()", "A::operator unsigned long", ""),
        ("bool operator< <int>(A<int>)", "operator<", ""),
        ("core::ptr::drop_in_place::<Vec<u8>>", "core::ptr::drop_in_place", "drop_in_place"),
        ("main.(*List).Add", "main.(*List).Add", "main"),
        ("sqrt@plt", "sqrt@plt", "sqrt"),
        ("f.constprop.0", "f", "f"),
    ],
)
def test_a_name_without_its_types(name, untyped, own):
    assert (without_types(name), own_name(name)) == (untyped, own)
