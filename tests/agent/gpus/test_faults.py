"""Faulty cards, and drivers that hang or come late, with the fake NVML in this process."""

import asyncio
import importlib
import os
import sys

import pytest

from benchfleet_agent.daemon import hardware
from benchfleet_agent.gpus import driver_thread, nvml
from benchfleet_agent.gpus.inventory import take_inventory
from benchfleet_shared.v1.jobs_pb2 import GpuInventory, Hardware
from tests.support.cards import Cards, card
from tests.support.programs import until

DRIVER_NOT_LOADED = 9


@pytest.fixture
def cards(tmp_path, monkeypatch):
    cards = Cards(tmp_path / "cards.json").install(card("GPU-a"))
    monkeypatch.setenv("FAKE_NVML", cards.env["FAKE_NVML"])
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.syspath_prepend(cards.env["PYTHONPATH"])
    monkeypatch.delitem(sys.modules, "pynvml")
    # The fake changes these two.
    monkeypatch.setattr(os, "_exit", os._exit)
    monkeypatch.setattr(driver_thread, "DEADLINE_SECONDS", driver_thread.DEADLINE_SECONDS)
    monkeypatch.setattr(nvml, "pynvml", importlib.import_module("pynvml"))
    return cards


@pytest.mark.parametrize(
    ("code", "fault"),
    [
        (8, "power cables"),
        (10, "does not answer"),
        (11, "interrupts"),
        (15, "fallen off the bus"),
        (16, "requires a reset"),
        (28, "no longer finds it"),
        (999, "temperature cannot be read"),
    ],
)
def test_a_faulty_card_is_named_and_out_of_service(cards, code, fault):
    cards.install(card("GPU-a", reading_error=code), card("GPU-b"))
    faulty, good = take_inventory(GpuInventory()).gpus
    assert (faulty.uuid, fault in faulty.fault, good.fault) == ("GPU-a", True, "")


@pytest.mark.parametrize("code", [3, 4])
def test_a_reading_that_is_unsupported_or_forbidden_is_no_fault(cards, code):
    cards.install(card("GPU-a", reading_error=code))
    assert [each.fault for each in take_inventory(GpuInventory()).gpus] == [""]


@pytest.mark.parametrize("function", ["Init", "DeviceGetCount", "DeviceGetPowerUsage"])
def test_a_hung_driver_is_a_fault_until_it_answers(cards, function):
    cards.install(card("GPU-a"), hangs=function)
    hung = take_inventory(GpuInventory())
    still_hung = take_inventory(hung)
    cards.install(card("GPU-a"))
    until(lambda: take_inventory(hung).gpus)
    for each in (hung, still_hung):
        assert ("gave no answer" in each.fault, list(each.gpus)) == (True, [])


def test_a_driver_that_is_loaded_later_is_found_but_not_asked_for_after_each_job(
    cards, monkeypatch
):
    machine = Hardware()
    gpus = hardware.GpuList(machine)
    monkeypatch.setattr(hardware, "LOOK_FOR_DRIVER_SECONDS", float("inf"))
    cards.install(init_error=DRIVER_NOT_LOADED)
    assert not asyncio.run(gpus.refresh())
    cards.install(card("GPU-a"))
    assert not asyncio.run(gpus.refresh())

    monkeypatch.setattr(hardware, "LOOK_FOR_DRIVER_SECONDS", 0)
    assert asyncio.run(gpus.refresh())
    assert [each.uuid for each in machine.nvidia.gpus] == ["GPU-a"]
