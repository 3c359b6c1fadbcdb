"""Hands Snakemake's log to the workflow's console. Snakemake finds this package by its name."""

from logging import LogRecord

from snakemake_interface_logger_plugins.base import LogHandlerBase

from nmt_repro.cli.console import Dashboard


class LogHandler(LogHandlerBase):
    writes_to_stream = has_filter = has_formatter = True
    writes_to_file = needs_rulegraph = False

    def __post_init__(self) -> None:
        self.dashboard = Dashboard()

    def emit(self, record: LogRecord) -> None:
        self.dashboard.handle(record)

    def close(self) -> None:
        self.dashboard.close()
        super().close()
