"""The commands and their arguments. Nothing here loads the engine, so help is instant."""

import argparse
import math
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Sequence
from typing import NoReturn

from streamtar.errors import StreamtarError, suggest

# `Settings` loads numpy, so its flags are spelled out. A test keeps them in step with it.
SETTINGS = {
    "time_field": ("FIELD", "The field that dates an event. Default: its arrival."),
    "sample_size": ("N", "How many raw events to sample. 0 keeps none."),
    "pseudocount": ("N|auto", "How many imaginary usual events shrink each score; `auto` fits it."),
    "timeline_mb": ("MB", "The memory budget of the history behind windows."),
    "weight_field": ("FIELD", "The field that says how many like events a row stands for."),
    "per": ("FIELD", "The field that says how many events a row stands for, when its goals are totals."),
    "day_first": ("true|false", "Whether 03/04/2024 is in April. Default: what a number past 12 shows."),
    "decimal_mark": (".|,", "The decimal mark in tables. Default: what their numbers show."),
    "max_rare_fields": ("N", "How many fields to keep that under 1% of the events have."),
}
GOALS = {
    "minimize": ("FIELD", "A goal that is better when lower."),
    "maximize": ("FIELD", "A goal that is better when higher."),
    "avoid": ("CONDITION", "A goal that should be rare, such as 'status >= 500'."),
    "seek": ("CONDITION", "A goal that should be common, such as 'plan = paid'."),
    "best": ("FIELD=VALUE", "A goal with one best value."),
    "order": ("FIELD=WORST,...,BEST", "A goal with ordered classes."),
    "bounds": ("FIELD=LOW,HIGH", "The scale of a goal to minimize or maximize."),
}
REPEATABLE = GOALS | {
    "ignore": ("FIELD", "A field to drop, with all nested in it."),
    "types": ("FIELD=number|category", "A type to use instead of the one that the values suggest."),
}
FILES = "CSV, xlsx, JSON, logs, Arrow or Parquet, compressed or not; a glob; a saved summary; or - for standard input"
URL = "a stream, as in http://127.0.0.1:8000/v1/streams/flights, or a service"


class UsageError(StreamtarError):
    """The arguments make no sense."""


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message} (see {self.prog} --help)")


def parse(arguments: Sequence[str]) -> Namespace:
    """Parse a command line, or raise `UsageError`. The result's `run` names the command's `module:function`."""
    name = arguments[0] if arguments else "--help"
    if name in COMMANDS:
        summary, run, declare = COMMANDS[name]
        parser = _Parser(f"streamtar {name}", description=summary, allow_abbrev=False)
        parser.set_defaults(run=run, command=name)
        declare(parser)
        given, unknown = parser.parse_known_intermixed_args(arguments[1:])
        if unknown:
            flag = unknown[0].partition("=")[0]
            parser.error(f"unknown argument {flag}{suggest(flag, parser._option_string_actions)}")
        return given
    parser = _Parser(
        "streamtar",
        "streamtar COMMAND [ARGUMENTS]",
        "The shortest conditions under which outcomes are best or worst.\n\ncommands:\n"
        + "\n".join(f"  {command:<13}{summary}" for command, (summary, *_) in COMMANDS.items()),
        "example:\n  streamtar learn flights.csv --minimize arr_delay\n\nEach command has its own --help.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=_version() if name == "--version" else "")
    parser.parse_known_args([name])
    raise UsageError(f"unknown command {name!r}{suggest(name, COMMANDS)} (see streamtar --help)")


def _version() -> str:
    from importlib.metadata import version

    return f"streamtar {version('streamtar')}"


def _demo(parser: ArgumentParser) -> None:
    parser.add_argument("--port", type=int, default=8000, help="The port to use if it is free. Default: 8000.")
    parser.add_argument("--incident", action="store_true", help="Send made-up live traffic with a bad release instead.")


def _serve(parser: ArgumentParser) -> None:
    from streamtar_service.cli.flags import add_flags
    from streamtar_service.config import Config

    parser.usage = "%(prog)s [OPTIONS]"
    parser.epilog = "Each flag is also a variable, such as STREAMTAR_DATA_DIR. Give tokens that way: flags show in ps."
    add_flags(parser, Config)


def _backup(parser: ArgumentParser) -> None:
    from streamtar_service.cli.flags import add_flag

    parser.epilog = "To restore, stop the service, and start it with the copy as its data directory."
    parser.add_argument("destination", metavar="DESTINATION", help="A new or empty directory for the copy.")
    add_flag(parser, "data_dir", "What to copy. Default: STREAMTAR_DATA_DIR, or streamtar-data.", metavar="DIR")


def _learn(parser: ArgumentParser) -> None:
    _files(parser, f"{FILES}. TAR3's STEM.names stands alone.")
    _question(parser, "Query")
    group = parser.add_argument_group("the summary")
    group.add_argument("--save", metavar="FILE", help="Save it, to ask or merge later. It holds sampled events.")
    group.add_argument("--dask", metavar="ADDRESS", help="Learn the files on the cluster of this Dask scheduler.")
    group.add_argument("--into", metavar="URL", help=f"Merge it into {URL}.")
    _service(parser)


def _send(parser: ArgumentParser) -> None:
    _files(parser, f"{FILES}.")
    parser.usage = "%(prog)s FILE... --to URL [OPTIONS]"
    parser.add_argument("--to", metavar="URL", required=True, help=f"Where to send them: {URL}.")
    parser.add_argument("--batch-size", type=int, default=20_000, metavar="N", help="Default: 20000 events a request.")
    _service(parser)


def _consume(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s TOPIC... --brokers HOSTS --to URL [OPTIONS]"
    parser.add_argument("topics", nargs="+", metavar="TOPIC", help="A topic whose messages are JSON objects.")
    parser.add_argument("--to", metavar="URL", required=True, help=f"Where to send them: {URL}.")
    parser.add_argument("--batch-size", type=int, default=20_000, metavar="N", help="Default: 20000 events a request.")
    group = parser.add_argument_group("Kafka")
    group.add_argument("--brokers", metavar="HOST:PORT,...", help="Some of the cluster's brokers.")
    group.add_argument("--group", metavar="ID", help="The consumer group. Default: streamtar-STREAM.")
    group.add_argument("--source", metavar="NAME", help="What the offsets are kept under. Default: the cluster's id.")
    group.add_argument("--properties", metavar="FILE", help="librdkafka's properties, as NAME=VALUE on each line.")
    group.add_argument(
        "-X", dest="property", action="append", default=[], metavar="NAME=VALUE", help="One of them. Repeatable."
    )
    _settings(parser, "They create the stream if it is absent.")
    _service(parser, retry_for=math.inf)


def _reconfigure(parser: ArgumentParser) -> None:
    from streamtar_service.cli.flags import add_flag

    parser.usage = "%(prog)s URL|FILE [OPTIONS]"
    parser.epilog = "Each list replaces the old one, and '' empties it. What is stored of an ignored field is erased."
    parser.add_argument("target", metavar="URL|FILE", help=f"What to change: {URL}; or a saved summary.")
    for name in ("ignore", "types"):
        metavar, meaning = REPEATABLE[name]
        add_flag(parser, name, f"{meaning} Repeatable.", metavar=metavar, action="append", dest=f"new_{name}")
    _service(parser)


def _publish(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s URL --to URL --shard ID [OPTIONS]"
    parser.epilog = "The collector's token, if it differs, comes from STREAMTAR_COLLECTOR_TOKEN."
    parser.add_argument("url", metavar="URL", help=f"The node: {URL}.")
    parser.add_argument("--to", metavar="URL", required=True, help="The collector, or a stream of it.")
    parser.add_argument("--shard", metavar="ID", required=True, help="The node's lasting name there.")
    parser.add_argument("--every", type=float, metavar="SECONDS", help="Keep publishing, and outlast any outage.")
    _service(parser)


def _running(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s [URL] [OPTIONS]"
    parser.add_argument(
        "url", nargs="?", metavar="URL", help=f"Whom to ask: {URL}. Default: STREAMTAR_URL, or http://127.0.0.1:8000."
    )


def _top(parser: ArgumentParser) -> None:
    _running(parser)
    parser.add_argument("--every", type=float, metavar="SECONDS", help="Keep asking, and show each new answer.")
    _question(parser, "Query")
    _service(parser)


def _incidents(parser: ArgumentParser) -> None:
    _running(parser)
    _question(parser, None)
    _service(parser)


def _report(query: str | None) -> Callable[[ArgumentParser], None]:
    def declare(parser: ArgumentParser) -> None:
        _files(parser, f"{FILES}. Or a URL: {URL}.")
        _question(parser, query)
        _service(parser)

    return declare


def _files(parser: ArgumentParser, text: str) -> None:
    parser.usage = "%(prog)s FILE... [OPTIONS]"
    parser.add_argument("files", nargs="*", metavar="FILE", help=text)
    parser.add_argument("--charset", help="The files' text encoding, such as cp1252. Default: UTF-8.")
    _settings(parser, "With no goal, a header's MOOT marks name them: Lbs-, Mpg+.")


def _settings(parser: ArgumentParser, text: str) -> None:
    from streamtar_service.cli.flags import add_flag

    group = parser.add_argument_group("goals and settings", text)
    for name, (metavar, meaning) in REPEATABLE.items():
        add_flag(group, name, f"{meaning} Repeatable.", metavar=metavar, action="append")
    for name, (metavar, meaning) in SETTINGS.items():
        add_flag(group, name, meaning, metavar=metavar)


def _question(parser: ArgumentParser, model: str | None) -> None:
    from streamtar.core import queries as query
    from streamtar_service.cli.flags import add_flags

    group = parser.add_argument_group("the question")
    if model:
        add_flags(group, getattr(query, model))
    formats = ["table", "json", *(["rows", "csv"] if model else [])]
    group.add_argument("--format", choices=formats, default="table", help="Default: a table to read.")
    group.add_argument("--json", dest="format", action="store_const", const="json", help="The same as --format json.")


def _service(parser: ArgumentParser, retry_for: float = 120) -> None:
    group = parser.add_argument_group("a running service", "Its token, if it needs one, comes from STREAMTAR_TOKEN.")
    group.add_argument("--stream", metavar="NAME", help="The stream, if the URL names none.")
    group.add_argument(
        "--retry-for",
        type=float,
        default=retry_for,
        metavar="SECONDS",
        help="How long to wait out an outage. Default: %(default)s.",
    )


COMMANDS: dict[str, tuple[str, str, Callable[[ArgumentParser], None]]] = {
    "demo": ("Start a service, stream real flights into it, and show the answers.", "serving:demo", _demo),
    "serve": ("Run the service and its dashboard.", "serving:serve", _serve),
    "backup": ("Copy a service's data directory, while it runs or not.", "serving:backup", _backup),
    "learn": ("Learn files and show their top treatments.", "asking:learn", _learn),
    "send": ("Send files to a running service.", "remote:send", _send),
    "consume": ("Feed Kafka topics to a running service.", "consuming:consume", _consume),
    "reconfigure": ("Change which fields are ignored, and their types.", "managing:reconfigure", _reconfigure),
    "publish": ("Put a node's summary on a collector, in place of its last one.", "managing:publish", _publish),
    "top": ("Show the top treatments of a running service.", "asking:top", _top),
    "ranges": ("Show the outcomes in each range of each attribute.", "asking:report", _report("RangesQuery")),
    "drifts": ("Show when the outcome, or what drives it, changed.", "asking:report", _report(None)),
    "contrast": ("Show what sets a window apart from an earlier one.", "asking:report", _report("ContrastQuery")),
    "explain": ("Show what got worse in a window, and why.", "asking:report", _report("ExplainQuery")),
    "incidents": ("Show the problems that a running service has noticed.", "asking:incidents", _incidents),
    "watches": ("Show how each pinned treatment has done, and does lately.", "asking:report", _report(None)),
    "examples": ("Show kept events that meet some conditions.", "asking:report", _report("ExamplesQuery")),
    "describe": ("Show how each field was read, and which rows were skipped.", "asking:report", _report(None)),
}


def is_url(argument: str) -> bool:
    """Whether an argument names a service or one of its streams, rather than a path."""
    return argument.startswith(("http://", "https://"))
