"""A chat model as a baseline, through any server that speaks OpenAI's chat API."""

import logging
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import absahub
from absahub.console import progress_bar
from absahub.dataset_scripts.names import Names
from absahub.errors import AbsahubError
from absahub.evaluation.data import Data, sample_sizes, sampled
from absahub.evaluation.predictions import UNKNOWN_MACHINE, result_files, rival_result
from absahub.evaluation.questions import Quiz, quiz_for
from absahub.store.cache import Cache
from absahub.store.files import check_not_read, fingerprint
from absahub.store.results import RunResult, write_result
from absahub.store.runs import check_name

KEY_VARIABLE = "ABSAHUB_CHAT_KEY"
_KINDS = ("aspect", "structured", "themes")
_DECODING: dict[str, Any] = {"temperature": 0, "max_tokens": 1024}
_TIMEOUT = 300  # seconds for one reply
_REASONING = re.compile(r"<think>.*?</think>", re.DOTALL)
Messages = list[dict[str, str]]

logger = logging.getLogger(__name__)


def evaluate_chat(
    model: str,
    dataset: Names,
    output_dir: str | Path | None = None,
    *,
    base_url: str | None = None,
    shots: int = 0,
    seed: int | None = None,
    name: str | None = None,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    overwrite: bool = False,
) -> RunResult:
    """Send a test split's texts to a chat model, and score its replies.

    It runs at `base_url`, or else at one of the Hub's inference providers. The prompt has `shots`
    sentences of the training split as examples, which `seed` draws. Replies are cached, so a
    stopped run goes on where it was.
    """
    name, server = check_name(name), _Server(model, base_url)
    if shots < 0:
        raise AbsahubError(f"--shots is {shots}, but must be 0 or more.")
    outputs = result_files(output_dir, [], overwrite)
    data = Data.load(dataset, _KINDS, columns, encoding, test_only=not shots)
    check_not_read(outputs, data.files)
    whole, examples = data, []
    if shots:
        seed = 1 if seed is None else seed
        examples = sampled(data, sample_sizes(data, [shots])[0], seed).splits["train"]
    elif data.task.name == "quad":  # the test split's own categories would be a hint
        with suppress(AbsahubError):
            whole = Data.load(dataset, _KINDS, columns, encoding)
    quiz = quiz_for(whole)

    prompt = [{"role": "system", "content": quiz.instructions}]
    for text, answer in (question for s in examples for question in quiz.questions(s)):
        prompt += [{"role": "user", "content": text}, {"role": "assistant", "content": answer}]
    questions = [question.text for s in data.splits["test"] for question in quiz.questions(s)]
    logger.info(f"Asking {model} at {server.host} {len(questions):,} questions.")
    answers = [_answer(quiz, reply) for reply in server.replies(prompt, questions)]
    if malformed := answers.count(None):
        logger.warning(f"{malformed:,} of {len(answers):,} replies are malformed, and so wrong.")

    origin = {"host": server.host, "prompt": quiz.instructions, **_DECODING}
    result = rival_result(
        data,
        quiz.decoded(answers),
        name or model,
        origin | {"examples": [sentence["id"] for sentence in examples]},
        seed=seed,
        settings={"system": "chat", "model": model, "shots": len(examples)},
        versions={"absahub": absahub.__version__},
        hardware=UNKNOWN_MACHINE,
    )
    result.details |= {"replies": len(answers), "malformed": malformed}
    for output in outputs:
        write_result(result, output.parent)
    return result


def _answer(quiz: Quiz, reply: str) -> Any:
    try:
        return quiz.read(_REASONING.sub("", reply))
    except (AbsahubError, ValueError, RecursionError):
        return None


class _Server:
    def __init__(self, model: str, base_url: str | None) -> None:
        self.model, self.base_url, self.host = model, base_url, "huggingface.co"
        if "://" in model or not model.strip():
            raise AbsahubError("--chat takes a model's name. Give its address with --base-url.")
        if base_url is not None:
            # The client would take anything else for a model's id, and send the texts to the Hub.
            if not re.match(r"https?://[^/]", base_url):
                raise AbsahubError("--base-url must be such as http://localhost:8000/v1.")
            self.host = urlsplit(base_url).netloc.rpartition("@")[2]  # without any password

    def replies(self, prompt: Messages, questions: Sequence[str]) -> list[str]:
        from huggingface_hub import InferenceClient

        # Given no key, the client sends the Hub's token. Neither server may get the other's.
        key = self.base_url and (os.environ.get(KEY_VARIABLE) or "none")
        cache, replies = Cache("chat"), []
        with (
            InferenceClient(base_url=self.base_url, api_key=key, timeout=_TIMEOUT) as client,
            progress_bar() as bar,
        ):
            for question in bar.track(questions, description="Asking"):
                messages = [*prompt, {"role": "user", "content": question}]
                entry = fingerprint([self.base_url, self.model, _DECODING, messages])
                if (reply := cache.get([entry]).get(entry)) is None:
                    reply = self._ask(client, messages).encode(errors="replace")
                    cache.put({entry: reply})
                replies.append(reply.decode())
        return replies

    def _ask(self, client: Any, messages: Messages) -> str:
        try:
            output = client.chat_completion(messages, model=self.model, **_DECODING)
            return output.choices[0].message.content or ""
        except Exception as error:  # the Hub's and its HTTP library's errors share no base
            cause = " ".join(str(error).split())[:400] or type(error).__name__
            remedy = f"set {KEY_VARIABLE}" if self.base_url else "run `hf auth login`"
            raise AbsahubError(
                f"{self.model} at {self.host} did not answer: {cause}\nIf it needs a key, "
                f"{remedy}. The replies so far are kept, so run this again to go on."
            ) from error
