"""The commands that work with people's labels and a judge's preferences."""

import argparse

import evalkit as ek
from evalkit.alignment.labelled_rows import judge_in_run
from evalkit.cli.model_options import judge_from
from evalkit.errors import SettingError
from evalkit.formatting import decimal, percent
from evalkit.report.text import printable
from evalkit.translation import sentences, tr, translated, trn


def labels(options: argparse.Namespace) -> None:
    run = ek.open_run(options.run)
    if options.sample is not None and not options.export:
        raise SettingError("--sample says how many rows to export. Name the sheet with --export FILE.")
    if options.export:
        names = [options.evaluator] if options.evaluator else [measure.name for measure in run.info.measures]
        if len(names) > 1:
            raise SettingError(f"A sheet is for one evaluator. Name it with -e: {', '.join(names)}.")
        print(
            printable(
                tr("Wrote {path}.", path=run.export_labels(names[0], options.export, sample=options.sample))
            )
        )
        return
    if options.sheet:
        stored = run.import_labels(options.sheet, author=options.author)
        print(trn("Stored {n} label.", "Stored {n} labels.", stored))
    names = [name for name in run.results.labels if run.labels(name)]
    for name in [options.evaluator] if options.evaluator else names:
        row = ek.agreement(run, name).row(0, named=True)
        figures = trn(
            "{name}: {share} agreement on {n} row, kappa {kappa}.",
            "{name}: {share} agreement on {n} rows, kappa {kappa}.",
            row["n"],
            name=name,
            share=percent(row["agreement"]),
            kappa=decimal(row["kappa"]),
        )
        print(printable(sentences([figures, translated(row["note"])])))
    if not names and not options.sheet:
        print(
            tr(
                "No row of this run has a stored label that people agree on. --export writes a sheet to fill in."
            )
        )


def align(options: argparse.Namespace) -> None:
    run = ek.open_run(options.run)
    judge = judge_from(options, judge_in_run(run))
    ek.align(options.evaluator, run, judge=judge, labels=options.labels, budget=options.budget)


def prefer(options: argparse.Namespace) -> None:
    old, new = ek.open_run(options.old), ek.open_run(options.new)
    earlier = judge_in_run(new)
    judge = judge_from(options, earlier) or (earlier if isinstance(earlier, ek.Model) else None)
    found = ek.prefer(
        old, new, judge=judge, question=options.question, key=options.key, budget=options.budget
    )
    print(printable(repr(found)))
