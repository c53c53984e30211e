"""The only process that loads vl-convert. It reads one request as JSON, answers it, and ends."""

import json
import sys

import vl_convert


def main() -> None:
    request = json.load(sys.stdin.buffer)
    files = {
        # With no address allowed, a spec can load nothing.
        name: vl_convert.vegalite_to_svg(spec, allowed_base_urls=[])
        for name, spec in request["specs"].items()
    }
    if request["bundle"]:
        files[request["bundle"]] = vl_convert.javascript_bundle("window.vegaEmbed = vegaEmbed;")
    json.dump(files, sys.stdout)


if __name__ == "__main__":
    main()
