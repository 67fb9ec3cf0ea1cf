package task

import "testing"

// claimOnePart deals what is due and starts one part, as in a group with one seat.
func (s *story) claimOnePart() {
	s.Stored.Version = s.Version
	s.claim()
	s.Parts[0].Claim(s.now, Holder{Node: "a", Lease: 1})
}

func TestCancelDropsTheWaitingPartsOfASlotThatHasBegun(t *testing.T) {
	s := tell(t, Spec{Schedule: "0 * * * *", Shards: 3})
	s.at("12:00:00").claimOnePart()
	s.cancel(0)
	s.finishPart(0, Canceled)
	s.expect([]any{s.claimParts(), s.State.Missed, s.State.Rounds, s.told()}, "[[] 2 [] []]")
	s.expect(s.at("13:00:00").claimParts(), "[0@13:00:00 1@13:00:00 2@13:00:00]")
}

func TestCancelLeavesASlotThatNoPartHasBegun(t *testing.T) {
	s := tell(t, Spec{Schedule: "0 * * * *", Shards: 2, Overlap: OverlapQueue})
	s.at("12:00:00").claimParts()
	s.at("13:00:00").claimParts()
	s.cancel(0)
	s.finishPart(0, Canceled)
	s.finishPart(1, Canceled)
	s.expect(s.claimParts(), "[0@13:00:00 1@13:00:00]")
}

func TestCanceledBackfillStartsNoMoreParts(t *testing.T) {
	s := tell(t, Spec{Schedule: "0 * * * *", Shards: 2})
	_, err := s.StartBackfill(s.now, clock("08:00:00"), clock("10:00:00"))
	s.expect(err, "<nil>")
	s.claim()
	_, err = s.CancelBackfill(s.now)
	s.expect(err, "<nil>")
	s.cancel(0)
	s.expect([]any{s.claimParts(), s.State.Rounds}, "[[] []]")
}

func TestPauseLeavesNoSlotOfABackfillHalfDone(t *testing.T) {
	s := tell(t, Spec{Schedule: "0 * * * *", Shards: 2})
	_, err := s.StartBackfill(s.now, clock("08:00:00"), clock("10:00:00"))
	s.expect(err, "<nil>")
	s.claimOnePart()
	s.Pause(s.now, Never, "", "")
	s.finishPart(0, Succeeded)
	s.expect(s.claimParts(), "[1@08:00:00]")
	s.finishPart(1, Succeeded)
	s.expect(s.claimParts(), "[]")
	s.Resume(s.now)
	s.expect(s.claimParts(), "[0@09:00:00 1@09:00:00]")
}

func TestBackfillLeavesLittleForANodeThatIsAwayAndCancelDropsIt(t *testing.T) {
	s := tell(t, Spec{Schedule: "* * * * *", EveryNode: true})
	s.Nodes = []Node{{Name: "a", SeenAt: s.now}, {Name: "stopped", Stopped: true}}
	_, err := s.StartBackfill(s.now, clock("08:00:00"), clock("10:00:00"))
	s.expect(err, "<nil>")
	for range 120 {
		s.claimOnePart()
		s.finishPart(0, Succeeded)
	}
	s.expect(len(s.Parts[1].State.Queue), "100")
	s.cancel(0)
	s.expect(len(s.Parts[1].State.Queue), "0")
}

func TestExternalTaskIsNotBackfilled(t *testing.T) {
	s := tell(t, Spec{Schedule: "0 * * * *", External: true})
	_, err := s.StartBackfill(s.now, clock("08:00:00"), clock("10:00:00"))
	s.expect(err, `cannot backfill task "job": it is external, so something else starts its work`)
}

func TestRunThatAPingBeganIsOnNoNode(t *testing.T) {
	s := tell(t, Spec{Schedule: "0 3 * * *", External: true})
	s.HearPing(s.now, Ping{Start: true})
	s.expect(s.request(""), `task "job" is already running (#1, for 1s), and a task never overlaps itself`)
}
