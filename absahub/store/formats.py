"""Every stored format, and the migrations that bring an older file to today's form.

No other module knows that older versions exist. To change a format, append a migration to its
entry at the end of this file, which also raises its version.
"""

import json
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from absahub.errors import AbsahubError
from absahub.store.files import write_text
from absahub.store.plugins import PLUGIN_FILE, fingerprint_of_text_hash

T = TypeVar("T")
Content = dict[str, Any]
Migration = Callable[[Content, Path], Content]  # it also gets the folder that the file lies in

# Stands for what an older version did not record. It is taken to agree with anything.
UNRECORDED = "unrecorded"
RETIRED_FILES = ("precision",)  # which older versions kept in a working folder


class DamagedFile(AbsahubError):
    """A stored file that cannot be read, as opposed to one that a newer release wrote."""


@dataclass(frozen=True)
class Format:
    """A JSON object with a `format_version`. `migrations[0]` turns version 1 into version 2."""

    migrations: tuple[Migration, ...] = ()
    unstated_version: int | None = None  # of a file that names none

    @property
    def version(self) -> int:
        return len(self.migrations) + 1

    def stamped(self, content: Mapping[str, Any]) -> Content:
        return {"format_version": self.version, **content}

    def upgraded(self, content: Any, source: str | Path) -> Content:
        """Today's form, without the version. `source` is the file, or what to call it."""
        content = dict(content) if isinstance(content, Mapping) else {}
        version = content.pop("format_version", self.unstated_version)
        if not isinstance(version, int) or version < 1:
            raise DamagedFile(f"{source} has no valid format_version, so absahub did not write it.")
        if version > self.version:
            raise AbsahubError(
                f"{source} has format version {version}, but this absahub reads versions up to "
                f"{self.version}. Upgrade absahub."
            )
        for migrate in self.migrations[version - 1 :]:
            content = migrate(content, Path(source).parent)
        return content

    def read(self, file: Path, remedy: str) -> Content:
        """`remedy` is a sentence on what to do if the file is damaged."""
        try:
            content = json.loads(file.read_bytes())
        except OSError as error:
            raise AbsahubError(f"Cannot read {file}: {error.strerror}.") from error
        except (ValueError, RecursionError) as error:
            raise DamagedFile(f"{file} is damaged: it is not JSON ({error}). {remedy}") from error
        return self.upgraded(content, file)

    def write(self, file: Path, content: Mapping[str, Any], indent: int | None = None) -> None:
        tight = None if indent else (",", ":")
        write_text(file, json.dumps(self.stamped(content), indent=indent, separators=tight) + "\n")


# Runs: results, stopped runs and searches


def _defaults_of_version_1(settings: Content) -> Content:
    """What the release that stored these settings did by default, where today's differs."""
    defaults: Content = {"min_updates": 0}
    if "min_epochs" not in settings:
        defaults["min_epochs"] = 1
    if "edge_size" in settings and "loss_divisor" not in settings:  # a graph parser of 0.1.0
        defaults |= {"beta2": 0.9, "lstm_layers": 3, "loss_divisor": "batch", "label_share": 0.1}
        defaults |= {"edge_share": 0.015, "choose_threshold": False}
        defaults |= {"gating": "logit"} if "first_order_gates" in settings else {}
    return defaults


def _settings_from_1(settings: Content, folder: Path, layout: str) -> tuple[Content, Content]:
    """The settings in full, and the defaults of their time. `layout` is the one the data chose."""
    if "epochs" not in settings:  # absahub scored this system, but did not train it
        return settings, {}
    defaults = _defaults_of_version_1(settings)
    settings = settings | {name: settings.get(name, value) for name, value in defaults.items()}
    if "edge_size" in settings and settings.get("choose_threshold") is None:
        settings["choose_threshold"] = False
    if "slot_size" in settings:
        layout = settings.get("layout") or ("paired" if settings.get("as_prose") else layout)
        is_on = UNRECORDED if layout == UNRECORDED else layout == "paired"
        chooses = is_on if settings.get("threshold") == 0.4 else False
        implied = {"layout": layout, "as_prose": is_on, "choose_threshold": chooses}
        settings |= {name: value for name, value in implied.items() if settings.get(name) is None}
    if "plugin" in settings:
        code = settings.pop("plugin_code", None)
        settings["plugin"] = code or fingerprint_of_text_hash(
            settings["plugin"], folder / PLUGIN_FILE
        )
    return settings, defaults


def _result_from_1(result: Content, folder: Path) -> Content:
    if not isinstance(result.get("settings"), dict):
        return result  # the reader names what is damaged
    lacking = (result.get("details") or {}).get("not_applicable", ())
    is_ranked = result.get("task") == "structured" and "expression_f1" not in lacking
    layout = "ranked" if is_ranked else "paired"
    settings, defaults = _settings_from_1(result["settings"], folder, layout)
    return result | {"settings": settings, "old_defaults": defaults}


def _search_from_1(plan: Content, folder: Path) -> Content:
    plan, defaults = _settings_from_1(plan, folder, UNRECORDED)
    return plan | {"old_defaults": defaults | {"pooled": True}}


def _stopped_run_from_1(plan: Content, folder: Path) -> Content:
    precision = plan.get("mixed_precision") or "no"
    with suppress(FileNotFoundError):
        precision = (folder / "precision").read_text()
    plan, defaults = _settings_from_1(plan, folder, UNRECORDED)
    return plan | {"old_defaults": defaults, "precision": precision}


def _best_settings_from_1(best: Content, folder: Path) -> Content:
    if "trial" not in best or not isinstance(best.get("settings"), dict):  # written by hand
        return best
    return best | {"settings": {"min_updates": 0} | best["settings"]}


# Jobs over files: stopped predictions, shards and analyses

_READY_IN_STATIC_INT8 = "31d2a7f59de5053f"  # the checkpoint that 0.2.0 quantised unasked


def _job_from_1(identity: Content, folder: Path) -> Content:
    was_quantised = identity.get("checkpoint") == _READY_IN_STATIC_INT8
    runtime = "static int8" if was_quantised else UNRECORDED
    return identity | {"processor": UNRECORDED, "runtime": runtime}


def _analysis_from_1(manifest: Content, folder: Path) -> Content:
    return {"identity": _job_from_1(manifest["plan"], folder), "files": manifest["files"]}


def _analysis_from_2(manifest: Content, folder: Path) -> Content:
    """Only the report said which model had read the reviews."""
    name = UNRECORDED
    with suppress(OSError):
        page = (folder.parent / "report.html").read_text("utf-8", "replace")
        name = found[1] if (found := re.search(r"<li>A model \(([\w-]+)\) read", page)) else name
    return manifest | {"model": {"name": name}, "input": manifest["identity"]["input file"]}


# Checkpoints


def _config_from_1(config: Content, folder: Path) -> Content:
    if "edge_size" in config:  # a graph parser
        return {"loss_divisor": "batch", "label_share": 0.1} | config
    return config


def _config_from_2(config: Content, folder: Path) -> Content:
    config = _renamed(config, max_pieces="max_tokens")
    if "slot_size" in config:
        is_paired = config.get("pairings") is not None
        config |= {
            "layout": "paired" if is_paired else "ranked",
            "labels_aspects": is_paired,
            "as_prose": bool(config.get("as_prose")),
            "categories": config.get("categories") or [],
            "pairings": config.get("pairings") or [],
        }
    if "slot_size" in config or "edge_size" in config:
        config["choose_threshold"] = bool(config.get("choose_threshold"))
    return config


def _processor_from_1(saved: Content, folder: Path) -> Content:
    """What a model can do has moved to its config, and is returned under that name."""
    saved = _renamed(saved, max_pieces="max_tokens")
    config: Content = {"categories": saved["categories"]} if saved.get("categories") else {}
    if saved.get("as_prose", False) is None:
        del saved["as_prose"]
    if pairs := saved.pop("pairs", None):
        saved.pop("slots", None)
        config = {"categories": pairs["categories"], "finds_holders": pairs["holders"]}
        saved |= config | {"layout": "paired", "calibration": pairs.get("calibration", (1, 0, 1))}
        if "ready" in pairs:
            rates = {"learning_rate": 2e-4, "head_learning_rate": 3e-4}
            config |= {
                "languages": ["en" if pairs["english_only"] else "multilingual"],
                "reads_sentences": True,
                "fine_tuning": {"lora_rank": 16, **rates, "epochs": 4},
            }
    return saved | {"config": config}


def _processor_from_2(saved: Content, folder: Path) -> Content:
    return saved | {"normalizes": False} if saved.get("layout") == "paired" else saved


def _onnx_from_1(settings: Content, folder: Path) -> Content:
    return settings | {"normalizes": False, "requests": False}


def _renamed(content: Content, **new_names: str) -> Content:
    return {new_names.get(name, name): value for name, value in content.items()}


# The weights of `opinion-slots` that version 3 renamed, as transformers' `key_mapping`.
SLOT_KEY_MAPPING = {
    "^centre$": "feature_mean",
    "^spread$": "feature_std",
    r"^barrier\.": "boundary.",
    r"^pairs\.barrier\.": "pairs.boundary.",
    r"^pairs\.parted\.": "pairs.separation.",
}


def upgraded_weights(weights: Mapping[str, T]) -> dict[str, T]:
    """Under today's names. An adapter and a trainer's state have no version of their own."""
    renamed = dict(weights)
    for old, new in SLOT_KEY_MAPPING.items() if "centre" in weights else ():
        renamed = {re.sub(old, new, name): weight for name, weight in renamed.items()}
    return renamed


RESULT = Format((_result_from_1,))  # result.json
STOPPED_RUN = Format((_stopped_run_from_1,))  # .training/run.json
SEARCH = Format((_search_from_1,))  # the plan in study.log
SETTINGS = Format((_best_settings_from_1,), unstated_version=1)  # best.json
STOPPED_JOB = Format((_job_from_1,))  # NAME.unfinished/plan.json
SHARD = Format((_job_from_1,))  # the first line of shards/I-of-N.jsonl
ANALYSIS = Format((_analysis_from_1, _analysis_from_2))  # stored/manifest.json
CHECKPOINT = Format((_config_from_1, _config_from_2))  # config.json
PROCESSOR = Format(
    (_processor_from_1, _processor_from_2), unstated_version=1
)  # processor_config.json
TRAINING_TEXTS = Format()  # training_texts.json
MODEL_CARD = Format()  # the `absahub` entry in the header of README.md
ONNX = Format((_onnx_from_1,))  # onnx_config.json
SPACE_SETTINGS = Format()
RANKING = Format()  # the JSON of `rank` and `compare`
DIAGNOSIS = Format()  # the JSON of `errors`
FINDINGS = Format()  # the JSON of `analyze`
