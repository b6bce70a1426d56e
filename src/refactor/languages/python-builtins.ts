// The names that Python 3.13 gives every file.
const NAMES = `abs aiter all anext any ascii bin bool breakpoint bytearray bytes callable chr classmethod compile complex
delattr dict dir divmod enumerate eval exec exit filter float format frozenset getattr globals hasattr hash help hex id
input int isinstance issubclass iter len list locals map max memoryview min next object oct open ord pow print property
quit range repr reversed round set setattr slice sorted staticmethod str sum super tuple type vars zip Ellipsis
NotImplemented BaseException Exception BaseExceptionGroup ExceptionGroup GeneratorExit KeyboardInterrupt StopIteration
StopAsyncIteration SystemExit`;
const ERRORS = `Arithmetic Assertion Attribute BlockingIO BrokenPipe Buffer ChildProcess Connection ConnectionAborted
ConnectionRefused ConnectionReset EOF Environment FileExists FileNotFound FloatingPoint IO Import Indentation Index
Interrupted IsADirectory Key Lookup Memory ModuleNotFound Name NotADirectory NotImplemented OS Overflow Permission
ProcessLookup PythonFinalization Recursion Reference Runtime Syntax System Tab Timeout Type UnboundLocal Unicode
UnicodeDecode UnicodeEncode UnicodeTranslate Value ZeroDivision`;
const WARNINGS = "Bytes Deprecation Encoding Future Import PendingDeprecation Resource Runtime Syntax Unicode User";

const either = (words: string): string => `(${words.replaceAll(/\s/g, "|")})`;

export const PYTHON_BUILTINS = new RegExp(
  `^(__\\w+__|${either(NAMES)}|${either(ERRORS)}Error|${either(WARNINGS)}?Warning)$`,
);
