"""Reads figures out of a report."""

import math

import pytest


def first(report):
    """The first candidate of a report of the Python package."""
    return report.to_dict()["candidates"][0]


def decibels(figure):
    return math.inf if figure["exact"] else figure["sqnr_db"]


def near(expected, tolerance=0.01):
    return pytest.approx(expected, abs=tolerance)


def output_sqnrs(candidate):
    return [decibels(figure) for figure in candidate["outputs"]]


def pair_of(candidate, module):
    pairs = [pair for pair in candidate["pairs"] if module in pair["reference"]["modules"]]
    return next((pair for pair in pairs if "weight" in pair), pairs[0])


def metric_of(candidate, name):
    return next(metric for metric in candidate["metrics"] if metric["name"] == name)


def values_of(metric):
    return metric["reference"], metric["candidate"]
