"""`gaze-streamer bench`: times the library and a real server on this machine, beside a plain JPEG decode."""

type Row = dict[str, str | float]  # one line of a table
