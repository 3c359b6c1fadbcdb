"""Compares two searches step by step, without letting a tie in the beam send them apart."""

import torch

from nmt_repro_fairseq.tuned import search

TIE = 1e-4  # A gap of about 1e-3 is TF32, and a larger one is a fault.


def assert_searches_agree(monkeypatch, first, second):
    """The second search is made to take the first one's tokens, and must find them as likely."""
    steps, best = [], search._best

    def recording(log_probs, scores, count):
        found = best(log_probs, scores, count)
        steps.append((log_probs.clone(), [each.clone() for each in found]))
        return found

    def replaying(log_probs, scores, count):
        expected, found = steps.pop(0)
        assert log_probs.size(1) > 2048  # Only such a vocabulary takes the grouped top-k.
        torch.testing.assert_close(log_probs.cpu(), expected, rtol=0, atol=TIE)
        totals = best(log_probs, scores, count)[0]
        torch.testing.assert_close(totals.cpu(), found[0], rtol=0, atol=TIE)
        return [each.to(log_probs.device) for each in found]

    with monkeypatch.context() as patch:
        patch.setattr(search, "_best", recording)
        expected = first()
        assert steps
        patch.setattr(search, "_best", replaying)
        assert second() == expected and not steps
    return expected
