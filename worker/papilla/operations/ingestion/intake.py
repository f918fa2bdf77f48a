"""Sources that a dashboard user names, who may read only their uploads and the allowed folders."""

import os
from dataclasses import replace
from pathlib import Path

from papilla.operations.ingestion.allowances import confine
from papilla.operations.ingestion.registering import Addition, rescan_work, submit_import, survey
from papilla.operations.ingestion.uploads import staged_source, staging_folder
from papilla.operations.site import Site
from papilla.schema.base import plain
from papilla.schema.errors import Refusal
from papilla.sources.options import Options


def survey_upload(site: Site, upload_id: str, author: str, options: Options) -> Addition:
    source, staged = staged_source(site, upload_id, author), staging_folder(site, upload_id)
    sheet = None
    if options.labels:
        sheet = Path(os.path.normpath(_beside(source, options.labels)))
        if not sheet.is_relative_to(staged):
            raise Refusal(f"{options.labels} is not among the uploaded files.")
    try:
        return _survey(source, sheet, options)
    except Refusal as refusal:  # the user has never heard of the staging folder
        told = str(refusal).replace(f"{staged}/", "").replace(str(staged), "the upload")
        raise Refusal(told.replace(upload_id, "the upload")) from None


def survey_folder(site: Site, path: str, options: Options) -> Addition:
    source = confine(site, path)
    sheet = confine(site, str(_beside(source, options.labels))) if options.labels else None
    return replace(_survey(source, sheet, options), confined=True)


def rescan_dataset(site: Site, name: str, author: str) -> list[int]:
    """Submit a job for each of its lasting sources that has changed."""
    return [submit_import(site, name, work, author) for work in rescan_work(site, name, author)]


def _beside(source: Path, sheet: str) -> Path:
    return (source if os.path.isdir(source) else source.parent) / plain(sheet)  # noqa: PTH112


def _survey(source: Path, sheet: Path | None, options: Options) -> Addition:
    try:
        return survey(
            source, replace(options, labels=str(sheet) if sheet else None, follow_links=False)
        )
    except OSError as error:
        raise Refusal(f"{error.filename} cannot be read: {error.strerror}.") from None
