"""The release of numexpr whose interface this package follows, for code that checks it."""

version = __version__ = "2.14.2"
