"""Publishing all that a suite made: checkpoints, results, corpora, the Space and a collection."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from absahub.dataset_scripts import CORPORA
from absahub.errors import AbsahubError
from absahub.hub.checkpoints import checkpoint_upload, is_checkpoint
from absahub.hub.client import Hub, RepoType, Upload, check_name
from absahub.hub.push import push, repo_name
from absahub.hub.runs import results_upload
from absahub.ranking.sources.loading import ABLATIONS
from absahub.store.results import RESULT_FILE, RunResult, read_result, write_result
from absahub.store.runs import identity_of
from absahub.store.working_folder import differences
from absahub.tasks import get_task
from absahub.training.suites import SuiteCell

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Publication:
    """What one shard of a suite publishes. The first also publishes what all of them share."""

    owner: str
    preset: str
    cells: Sequence[SuiteCell]
    ready_models: Sequence[str]
    corpora: Sequence[str]
    has_space: bool
    private: bool

    @classmethod
    def of(
        cls,
        owner: str,
        preset: str,
        cells: Sequence[SuiteCell],
        ready_models: Sequence[str],
        shard: tuple[int, int],
        private: bool,
    ) -> "Publication":
        if "/" in owner:
            raise AbsahubError(f"A suite makes many repositories. Give only an OWNER, not {owner}.")
        check_name(f"{owner}/absahub")
        is_first, datasets = shard[0] == 1, dict.fromkeys(cell.dataset for cell in cells)
        corpora = [id for id in datasets if id in CORPORA and CORPORA[id].redistributable]
        own = cells[shard[0] - 1 :: shard[1]]
        if not is_first:
            ready_models, corpora = [], []
        return cls(owner, preset, own, ready_models, corpora, is_first, private)

    def _repo(self, *parts: str) -> str:
        return repo_name(f"{self.owner}/absahub", parts)

    def _runs_repo(self, *parts: str) -> str:
        """The runs of a cheaper preset never replace those of the papers' settings."""
        return self._repo(*parts, *[self.preset] * (self.preset != "paper"))

    def _checkpoint_repo(self, cell: SuiteCell) -> str:
        *_, dataset, variant, _ = cell.folders(Path())[0].parts
        return self._runs_repo(variant, dataset)

    def repositories(self) -> list[tuple[RepoType, str]]:
        models = [self._checkpoint_repo(cell) for cell in self.cells if not cell.ablation]
        kinds = dict.fromkeys(ABLATIONS if cell.ablation else "results" for cell in self.cells)
        by_kind: dict[RepoType, list[str]] = {
            "space": [self._runs_repo()] * self.has_space,
            "dataset": [*map(self._runs_repo, kinds), *map(self._repo, self.corpora)],
            "model": [*map(self._repo, self.ready_models), *models],
        }
        return [(kind, repo) for kind, repos in by_kind.items() for repo in repos]

    def publish(self, output_dir: Path, results: Mapping[Path, RunResult]) -> None:
        """`results` are those of the finished runs, by their folders."""
        hub, pushed = Hub(), set[str]()

        def send(repo: str, what: str, upload: Upload) -> None:
            message = f"Upload the {what} with absahub"
            logger.info(f"Pushed: {hub.send(upload, repo, private=self.private, message=message)}")
            pushed.add(repo)

        # The published results name their checkpoints. The stored ones are not edited.
        with TemporaryDirectory() as scratch:
            for cell in self.cells:
                runs = _all_seeds({r: results[r] for r in cell.folders(output_dir) if r in results})
                best = None if cell.ablation else _best_checkpoint(runs)
                for run, result in runs.items():
                    kind = "" if cell.ablation else "results"
                    copy = Path(scratch, kind, run.relative_to(output_dir))
                    repo = self._checkpoint_repo(cell) if run == best else None
                    write_result(result.model_copy(update={"checkpoint": repo}), copy)
                    if repo:
                        upload = checkpoint_upload(run, repo)
                        files = {**upload.files, RESULT_FILE: copy / RESULT_FILE}
                        send(repo, "checkpoint", replace(upload, files=files))
            for folder in sorted(Path(scratch).iterdir()):
                repo = self._runs_repo(folder.name)
                send(repo, "results", results_upload(folder, repo))

        sources = {self._repo(name): name for name in (*self.ready_models, *self.corpora)}
        for repo, source in sources.items():
            logger.info(f"Pushed: {push(source, repo, private=self.private).url}")
        if self.has_space and (board := self._runs_repo("results")) in pushed:
            space = push("space", self._runs_repo(), results=[board], private=self.private)
            logger.info(f"Pushed: {space.url}")
            pushed.add(space.repo)
        items = [(kind, repo) for kind, repo in self.repositories() if repo in {*pushed, *sources}]
        logger.info(f"Collected in: {hub.collect(self.owner, 'absahub', items, self.private)}")


def _all_seeds(runs: dict[Path, RunResult]) -> dict[Path, RunResult]:
    """With the seeds of earlier commands, so that a later and worse one replaces no checkpoint."""
    if not runs:
        return {}
    folder, first = next(iter(runs.items()))
    files = sorted(folder.parent.glob(f"seed-*/{RESULT_FILE}"))
    return runs | {
        file.parent: run
        for file, run in zip(files, map(read_result, files), strict=True)
        if differences(identity_of(run), identity_of(first)) == ["seed"]
    }


def _best_checkpoint(runs: Mapping[Path, RunResult]) -> Path | None:
    """The run with the best validation score. The first seed wins a tie."""

    def score(run: Path) -> float:
        result = runs[run]
        metric = result.settings.get("select_on") or get_task(result.task).select_on
        return result.validation_metrics[metric]

    best = max(runs, key=score, default=None)
    if best is not None and not is_checkpoint(best):
        logger.warning(f"{best} was finished earlier without a checkpoint, so none goes up.")
        return None
    return best
