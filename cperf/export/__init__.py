"""Writers of other programs' formats. Each turns a profile into bytes."""
