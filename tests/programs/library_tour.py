"""Works the interpreter and much of its standard library, and prints a digest of each result."""

import array
import ast
import asyncio
import base64
import cmath
import collections
import csv
import datetime
import decimal
import difflib
import fractions
import gc
import hashlib
import heapq
import inspect
import io
import itertools
import json
import math
import pickle
import random
import re
import statistics
import struct
import textwrap
import tokenize
import unicodedata
import zlib
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

source = inspect.getsource(difflib)
words = re.findall(r"\b[a-z]\w+", source)
rng = random.Random(1)
numbers = [rng.gauss(0, 30) for _ in range(5000)]
text = "".join(map(chr, range(32, 0x3000)))


def recurse():
    try:
        return recurse() + 1
    except RecursionError:
        return 0


async def gather():
    async def square(n):
        await asyncio.sleep(0)
        return n * n

    return await asyncio.gather(*map(square, range(200)))


def tree():
    root = ElementTree.Element("words")
    for word in words[:2000]:
        ElementTree.SubElement(root, word, size=str(len(word))).text = f"<{word}>"
    return ElementTree.tostring(ElementTree.fromstring(ElementTree.tostring(root)))


decimal.getcontext().prec = 400
functions = (math.sin, math.tan, math.exp, math.atan, math.erf, math.lgamma, cmath.sqrt, cmath.log)
results = {
    "array": struct.unpack("<10000f", array.array("d", numbers).tobytes()),
    "ast": ast.unparse(ast.parse(source)),
    "asyncio": asyncio.run(gather()),
    "codecs": [text.encode(name, "replace") for name in ("utf-7", "utf-8", "utf-16", "cp1252")],
    "collections": collections.Counter(words).most_common(),
    "compile": compile(source, "source", "exec").co_code,
    "csv": list(csv.reader(io.StringIO(source.replace('"', "")))),
    "datetime": [str(datetime.date(2001, 2, 3) + datetime.timedelta(x * 99)) for x in numbers],
    "decimal": (decimal.Decimal(2).sqrt(), decimal.Decimal(7).ln()),
    "difflib": list(difflib.unified_diff(words[:1500], words[40:1600:2])),
    "fractions": sum(fractions.Fraction(1, n) for n in range(1, 900)),
    "heapq": heapq.nsmallest(300, numbers),
    "integers": (pow(3, 2**900, 10**400 + 7), math.isqrt(math.factorial(999)), math.comb(900, 77)),
    "itertools": list(itertools.permutations(range(7))),
    "json": json.loads(json.dumps({"words": words, "numbers": numbers, "text": text})),
    "math": [function(x) for function in functions for x in numbers],
    "pickle": [pickle.loads(pickle.dumps((words, numbers), level)) for level in range(6)],
    "re": re.sub(r"(?i)(\w)(\w*?)\1(?!\s)", r"\2", source),
    "recursion": (recurse(), gc.collect() >= 0),
    "sets": sorted(set(words[::2]) ^ set(words[1::2]), key=lambda word: (len(word), word)),
    "statistics": (statistics.stdev(numbers), statistics.quantiles(numbers, n=20)),
    "textwrap": textwrap.wrap(source, 47),
    "threads": list(ThreadPoolExecutor(4).map(str.title, words)),
    "tokenize": list(tokenize.generate_tokens(io.StringIO(source).readline)),
    "unicodedata": unicodedata.normalize("NFKD", text).casefold(),
    "xml": tree(),
    "zlib": base64.b85encode(zlib.compress(zlib.decompress(zlib.compress(source.encode())), 9)),
}
for name, result in results.items():
    print(name, hashlib.sha256(ascii(result).encode()).hexdigest())
