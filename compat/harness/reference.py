"""Plays scenarios on Deep Agents: one JSON line in, one line with a trace out.

The Go files beside this one define both formats, and interpret a scenario in the
same way for Deepstep. Every model here is scripted.
"""

import gc
import json
import logging
import os
import re
import sys
import tempfile
import warnings
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from deepagents import (
    FilesystemPermission,
    GeneralPurposeSubagentProfile,
    HarnessProfile,
    create_deep_agent,
    register_harness_profile,
)
from deepagents.middleware import SkillsMiddleware, SummarizationMiddleware, SummarizationToolMiddleware
from langchain.agents import create_agent
from langchain.agents.middleware import TodoListMiddleware
from langchain_core.exceptions import ContextOverflowError
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, StructuredTool
from langchain_core.utils.function_calling import convert_to_openai_tool
from langchain_quickjs import CodeInterpreterMiddleware
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from mounts import Json, Mounts, link_programs

SAVED = re.compile(r"/(?:large_tool_results|conversation_history)/[\w-]+(?:\.md)?")


def dump(message: BaseMessage) -> Json:
    blocks: Sequence[Any] = message.content_blocks
    out: Json = {"type": message.type, "name": message.name, "content": blocks}
    if isinstance(message, AIMessage):
        out["tool_calls"] = message.tool_calls
        out["content"] = message.text
    if isinstance(message, ToolMessage):
        out |= {"tool_call_id": message.tool_call_id, "status": message.status}
    return out


class Script:
    """Gives each conversation its replies in order, and keeps the requests."""

    def __init__(self, replies: dict[str, list[Json]]) -> None:
        self.replies = replies
        self.requests: dict[str, list[Json]] = defaultdict(list)

    def conversation(self, messages: list[BaseMessage]) -> str:
        asked = [m.text for m in reversed(messages) if isinstance(m, HumanMessage)]
        return next((job for text in asked for job in self.replies if job != "main" and job in text), "main")

    def answer(self, name: str, messages: list[BaseMessage], options: Json) -> AIMessage:
        if not options.get("tools"):
            return AIMessage("SUMMARY-1")
        conversation = self.conversation(messages)
        turn = len(self.requests[conversation])
        self.requests[conversation].append(
            {
                "model": name,
                "system": "\n".join(m.text for m in messages if isinstance(m, SystemMessage)),
                "messages": [dump(m) for m in messages if not isinstance(m, SystemMessage)],
                "tools": options["tools"],
                "forced": options.get("tool_choice") == "any",
                "format": "response_format" in options,
            }
        )
        reply = self.replies[conversation][turn]
        if reply.get("overflow"):
            raise ContextOverflowError("the scripted request is too long")
        saved = SAVED.findall("\n".join(m.text for m in messages)) or ["$saved"]
        calls = json.loads(json.dumps(reply.get("calls", [])).replace("$saved", saved[-1]))
        return AIMessage(reply.get("text", ""), tool_calls=calls)


class Scripted(BaseChatModel):
    script: Script
    provider: str
    model_name: str

    @property
    def _llm_type(self) -> str:
        return "scripted"

    def _get_ls_params(self, stop: list[str] | None = None, **kwargs: Any) -> Any:
        return {"ls_provider": self.provider, "ls_model_name": self.model_name}

    def bind_tools(self, tools: Sequence[Any], **kwargs: Any) -> Any:
        return self.bind(tools=[convert_to_openai_tool(t)["function"] for t in tools], **kwargs)

    def _generate(self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any) -> Any:
        return ChatResult(generations=[ChatGeneration(message=self.script.answer(self.model_name, messages, kwargs))])


class Player:
    def __init__(self, scenario: Json, mounts: Mounts) -> None:
        self.scenario, self.mounts = scenario, mounts
        self.script = Script(scenario["replies"])
        self.ran: list[str] = []

    def model(self, key: str) -> Scripted:
        provider, name = key.split(":", 1)
        profile: Any = {"max_input_tokens": self.scenario["window"], "structured_output": name == "formats"}
        profile |= {"image_inputs": name == "sees", "image_tool_message": name == "sees"}
        return Scripted(script=self.script, provider=provider, model_name=name, profile=profile)

    def tool(self, name: str) -> BaseTool:
        def echo(text: str) -> str:
            self.ran.append(f"{name}: {text[:20]}")
            if name == "broken":
                raise OSError(text)
            return text

        return StructuredTool.from_function(echo, name=name, description="Returns its text.")

    def middleware(self, spec: Json, model: Scripted) -> list[Any]:
        backend = self.mounts.backend
        found: list[Any] = [TodoListMiddleware()] if spec.get("todos") else []
        if sizes := spec.get("summarize"):
            trigger, keep = sizes["trigger"], sizes["keep"]
            found.append(
                SummarizationMiddleware(model, backend=backend, trigger=("messages", trigger), keep=("messages", keep))
            )
            if sizes.get("tool"):
                found.append(SummarizationToolMiddleware(found[-1]))
        if "skill_tools" in spec:
            tools = [self.tool(name) for name in spec["skill_tools"]]
            found.append(SkillsMiddleware(backend=backend, sources=spec["skills"], tools=tools))
        if "eval" in spec:
            # The limit goes by the clock, and a busy machine can pass the default while setting up.
            found.append(CodeInterpreterMiddleware(ptc=spec["eval"] or None, timeout=600))
        return found

    def settings(self, spec: Json, model: Scripted) -> Json:
        """Returns what an agent and a sub-agent both take. What is absent is inherited."""
        out: Json = {key: spec[key] for key in ("system_prompt", "skills", "response_format") if key in spec}
        out["middleware"] = self.middleware(spec, model)
        if "tools" in spec:
            out["tools"] = [self.tool(name) for name in spec["tools"]]
        if "permissions" in spec:
            out["permissions"] = [FilesystemPermission(**rule) for rule in spec["permissions"]]
        if "interrupt_on" in spec:
            out["interrupt_on"] = {name: self.approval(gate) for name, gate in spec["interrupt_on"].items()}
        return out

    @staticmethod
    def approval(gate: Json) -> Json | bool:
        if when := gate.get("when"):
            return gate | {"when": lambda request: when in json.dumps(request.tool_call["args"])}
        return gate or True

    def subagent(self, spec: Json, parent: Scripted) -> Any:
        model = self.model(spec["model"]) if "model" in spec else parent
        out: Json = {key: spec[key] for key in ("name", "description", "mode") if key in spec}
        if spec.get("compiled"):
            return out | {"runnable": create_agent(model, name=spec["name"], **self.settings(spec, model))}
        return out | self.settings(spec, model) | ({"model": model} if "model" in spec else {})

    def build(self) -> Any:
        # Profiles are global here, so each scenario with one names a provider of its own.
        for profile in self.scenario.get("profiles", []):
            key, general = profile.pop("key"), profile.pop("general_purpose_subagent", None)
            profile |= {name: frozenset(profile[name]) for name in profile if name.startswith("excluded_")}
            general = general and GeneralPurposeSubagentProfile(**general)
            register_harness_profile(key, HarnessProfile(general_purpose_subagent=general, **profile))
        spec = self.scenario["agent"]
        model = self.model(spec["model"])
        return create_deep_agent(
            model,
            name=spec.get("name"),
            backend=self.mounts.backend,
            memory=spec.get("memory"),
            subagents=[self.subagent(sub, model) for sub in spec.get("subagents", [])],
            checkpointer=InMemorySaver(),
            store=self.mounts.store,
            **self.settings(spec, model),
        )

    def play(self) -> Json:
        try:
            agent = self.build()
        except (ValueError, NotImplementedError) as error:
            return {"build_error": repr(error)}
        steps: list[Json] = []
        open_pauses: dict[str, Any] = {}
        for step in self.scenario["steps"]:
            config: RunnableConfig = {"configurable": {"thread_id": step.get("thread", "t")}}
            given: Any = {"messages": [HumanMessage(step.get("say", ""))]}
            if "pin" in step:
                given["pinned_skills"] = step["pin"]
            if not steps and self.mounts.initial:
                given["files"] = self.mounts.initial
            if "decide" in step:
                answers = {open_pauses.get(tool): {"decisions": d} for tool, d in step["decide"].items()}
                given = Command(resume=answers)
            failure = ""
            try:
                pauses = agent.invoke(given, config).get("__interrupt__", [])
            except Exception as error:  # noqa: BLE001 (how a run fails is part of the trace)
                failure, pauses = repr(error), agent.get_state(config).interrupts
            open_pauses = {pause.value["action_requests"][0]["name"]: pause.id for pause in pauses}
            values = agent.get_state(config).values
            steps.append(
                {
                    "error": failure,
                    "pauses": [pause.value for pause in pauses],
                    "messages": [dump(m) for m in values["messages"]],
                    "files": self.mounts.files(values),
                    "todos": values.get("todos"),
                    "response": values.get("structured_response"),
                    "ran": list(self.ran),
                }
            )
        return {"steps": steps, "requests": self.script.requests}


def main() -> None:
    gc.freeze()  # so that no collection walks the imported modules again
    logging.disable(logging.CRITICAL)
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as programs:
        link_programs(Path(programs), os.environ["PATH"])
        os.environ["PATH"] = programs
        for line in sys.stdin:
            scenario = json.loads(line)
            with tempfile.TemporaryDirectory() as root:
                mounts = Mounts(scenario["mounts"], Path(root).resolve(), Path(programs))
                print(json.dumps(Player(scenario, mounts).play()), flush=True)


if __name__ == "__main__":
    main()
