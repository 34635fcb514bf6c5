"""What the tests of `ferry profile` share."""

import json
from collections import Counter, defaultdict
from pathlib import Path

from support import CC, FERRY, LINK, CommandTest

HERE = Path(__file__).resolve().parent
EXAMPLES = HERE.parents[1] / "examples"


def counts(profile, activity="kernel"):
    """How often it happened, by function."""
    found = Counter()
    for row in profile["rows"]:
        if row["activity"] == activity:
            found[row["function"]] += row["count"]
    return found


class ProfileTest(CommandTest):
    @classmethod
    def build(cls, source, *flags, compiler=CC, name=None):
        cls.call(compiler, *LINK, "-g", HERE / source, *flags, "-o", name or Path(source).stem)

    def load(self, name):
        return json.loads((self.folder / name).read_text(encoding="utf-8"))

    def profile(self, *arguments, **options):
        """The saved profile, with what was printed under "report" and "output"."""
        done = self.call(FERRY, "profile", "-o", "saved.json", *arguments, **options)
        return self.load("saved.json") | {"report": done.stderr, "output": done.stdout}

    def trace(self, name):
        """Events by process and track name. Perfetto drops any that overlap on a track."""
        names, tracks = {}, defaultdict(list)
        for event in self.load(name)["traceEvents"]:
            if event["name"] == "process_name":
                self.assertEqual(names.setdefault(event["pid"], event["args"]), event["args"])
            elif event["name"] == "thread_name":
                self.assertNotIn(("track", event["tid"]), names)
                names["track", event["tid"]] = event["args"]
            elif event["ph"] == "X":
                track = tracks[names[event["pid"]]["name"], names["track", event["tid"]]["name"]]
                if track:
                    self.assertGreater(event["ts"] + 1e-4, track[-1]["ts"] + track[-1]["dur"])
                track.append(event)
        return tracks

    def traced(self, name, activity="kernel"):
        tracks = self.trace(name).values()
        return [event for track in tracks for event in track if event["cat"] == activity]
