"""Reads the text that `perf script` and `go tool pprof -raw` print."""

import re

from benchfleet_shared.model.stacks import Frame, Stacks

_PERF_FRAME = re.compile(r"\t\s*[0-9a-f]+ (.+)")
_PERF_SOURCE = re.compile(r"  (.+):([1-9]\d{0,8})(?: \(inlined\))?")
_TEMPLATE_ARGUMENTS = re.compile(r"(?<=\w)<[^<>]*>")
_COMPILERS_SUFFIX = re.compile(r"::h[0-9a-f]{16}$|( \[clone |\.(isra|constprop|part|cold)\b).*")
_MAX_NESTING = 20
_PPROF_SAMPLE = re.compile(r"\s*(\d{1,15}) +\d+:([ \d]*)")
_PPROF_LOCATION = re.compile(r"\s*(\d+): 0x[0-9a-f]+ (?:M=\d+ )?(.*)")
_PPROF_FRAME = re.compile(r"\s*(\S+) (.+?):(\d{1,9})(?::\d+)? s=\d+")


def read_perf_script(text: str) -> Stacks:
    """A sample is a paragraph, innermost frame first. A frame's source follows it, if known."""
    stacks, functions = Stacks(), dict[str, Frame]()
    for sample in text.split("\n\n"):
        frames: list[Frame] = []
        for line in sample.splitlines():
            if found := _PERF_FRAME.fullmatch(line):
                if found[1] not in functions:
                    functions[found[1]] = _perf_frame(found[1])
                frames.append(functions[found[1]])
            elif frames and (found := _PERF_SOURCE.fullmatch(line)):
                frames[-1] = Frame(frames[-1].function, found[1], int(found[2]))
        if known := [each for each in frames if each.file != "[unknown]"]:
            stacks[tuple(reversed(known))] += 1
    return stacks


def _perf_frame(text: str) -> Frame:
    """The function and its program, without what differs between two builds of the same code."""
    frame = Frame.parse(text)
    name = _COMPILERS_SUFFIX.sub("", frame.function)
    for _ in range(_MAX_NESTING):
        name = _TEMPLATE_ARGUMENTS.sub("", name)
    return Frame(name, "" if frame.file == "inlined" else frame.file)


def read_pprof_raw(text: str) -> Stacks:
    """Samples list their locations, innermost first. Each inlined call has its own line."""
    samples, _, rest = text.partition("\nLocations\n")
    locations: dict[str, list[Frame]] = {}
    frames: list[Frame] = []
    for line in rest.partition("\nMappings")[0].splitlines():
        if location := _PPROF_LOCATION.fullmatch(line):
            frames = locations[location[1]] = []
        if found := _PPROF_FRAME.match(location[2] if location else line):
            frames.append(Frame(found[1], found[2], int(found[3])))
    stacks = Stacks()
    for sample in filter(None, map(_PPROF_SAMPLE.fullmatch, samples.splitlines())):
        stack = [frame for number in sample[2].split() for frame in locations.get(number, ())]
        stacks[tuple(reversed(stack))] += int(sample[1])
    return +stacks
