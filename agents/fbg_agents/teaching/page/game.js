// The course of a game: play it, then watch the runs. A recording has only the second part.

const MODES = {
  informed: "You see beforehand which arms each arm will reveal.",
  uninformed: "You see the graph only after you have played.",
  hidden: "You are never told which arms each arm reveals.",
};
const isRecording = !page.games[0].outcomes;
const board = new Board(play);
const state = {
  number: 0, // Which of the page's games is on.
  yours: null, // The person's run. Like an agent's, it has a name and frames.
  runs: null, // All runs once the game is over, and null until then.
  watched: null,
  step: 0,
  timer: null,
};

function currentGame() {
  return page.games[state.number];
}

function startGame(number) {
  pause();
  const zeros = allArms.map(() => 0);
  const totals = { regret: 0, plays: zeros, counts: zeros, seenMeans: {} };
  state.number = number;
  state.runs = null;
  state.yours = { name: "You", yours: true, frames: [{ ...currentGame().opening, ...totals }] };
  showPlay();
}

/** Look up what the arm gives in this round, and add it to the person's totals. */
function play(arm) {
  if (state.runs) return;
  const before = state.yours.frames.at(-1);
  const outcomes = currentGame().outcomes;
  const outcome = outcomes[before.t][arm];
  if (!outcome) {
    byId("message").textContent = `${capitalised(armTitle(arm))} is asleep. Choose another.`;
    return;
  }
  const fee = arm === before.arm ? 0 : page.switchingCost;
  const frame = {
    ...outcome,
    regret: before.regret + outcome.addedRegret + fee,
    plays: [...before.plays],
    counts: [...before.counts],
    seenMeans: { ...before.seenMeans },
  };
  frame.plays[arm] += 1;
  for (const seen of outcome.revealed) {
    const mean = frame.seenMeans[seen] ?? 0;
    frame.counts[seen] += 1;
    frame.seenMeans[seen] = mean + (outcome.losses[seen] - mean) / frame.counts[seen];
  }
  state.yours.frames.push(frame);
  if (frame.t === outcomes.length) {
    finish();
  } else {
    showPlay();
  }
}

/** Compare with the algorithms over the rounds that were played. */
function finish() {
  const length = state.yours.frames.length;
  const rivals = currentGame().runs.map((run) => ({ ...run, frames: run.frames.slice(0, length) }));
  state.runs = [state.yours, ...rivals];
  showRanking(state.runs, (run) => {
    watch(run, 0);
    resume();
    byId("board-card").scrollIntoView({ block: "nearest" });
  });
  byId("results-title").textContent = `${capitalised(page.regretName)} after round ${length - 1}`;
  byId("verdict").textContent = verdict(rivals);
  watch(state.yours, length - 1);
  byId("results-title").focus();
}

function verdict(rivals) {
  const yours = finalRegret(state.yours);
  const beaten = rivals.filter((run) => finalRegret(run) > yours + 0.005).length;
  const means = currentGame().means;
  const parts = [`You beat ${beaten} of ${rivals.length}.`];
  if (means) {
    const best = means.indexOf(Math.min(...means));
    parts.push(`The best was ${armTitle(best)}, with mean loss ${twoDigits(means[best])}.`);
  }
  parts.push("Lower is better, and a short game is partly luck. Choose a player to watch its run.");
  return parts.join(" ");
}

function watch(run, step) {
  pause();
  state.watched = run;
  state.step = step;
  showReplay();
}

function stepBy(steps) {
  watch(state.watched, clamp(state.step + steps, 0, state.watched.frames.length - 1));
}

function pause() {
  clearInterval(state.timer);
  state.timer = null;
  byId("autoplay").textContent = "Play";
}

function resume() {
  const last = state.watched.frames.length - 1;
  watch(state.watched, state.step === last ? 0 : state.step);
  byId("autoplay").textContent = "Pause";
  state.timer = setInterval(() => {
    state.step += 1;
    showReplay();
    if (state.step === last) pause();
  }, 1000 / page.fps);
}

function describeRound(run, frame) {
  const loss = frame.losses[frame.arm];
  const paid = loss === undefined ? ", whose loss stayed unseen" : ` and lost ${lossText(loss)}`;
  const shown = `That revealed ${frame.revealed.length} of ${allArms.length} arms.`;
  return `${run.name} played ${armTitle(frame.arm)}${paid}. ${shown}`;
}

/** Show the parts of the page that belong to playing, or those that belong to watching. */
function showParts(playing) {
  byId("progress").hidden = !playing;
  byId("status").classList.toggle("replay", !playing);
  byId("stop").hidden = !playing;
  byId("controls").hidden = playing;
  byId("curve-card").hidden = playing;
  byId("results").hidden = playing || isRecording;
  byId("new-game").hidden = isRecording;
  byId("new-game").classList.toggle("primary", !playing);
  byId("keys").textContent = playing
    ? "Keys: 0 to 9 play an arm; Tab and Enter reach any arm."
    : "Keys: left and right step through the run.";
  const which = isRecording ? "" : `game ${state.number + 1} of ${page.games.length}`;
  const facts = [`${page.mode} mode`, page.rules, which, `seed ${currentGame().seed}`];
  byId("subtitle").textContent = facts.filter(Boolean).join(" · ");
}

function showPlay() {
  const frame = state.yours.frames.at(-1);
  const rounds = currentGame().outcomes.length;
  showParts(true);
  byId("round").textContent = `Round ${frame.t + 1} of ${rounds}`;
  withContent(byId("progress"), { max: rounds, value: frame.t }, []);
  byId("stop").disabled = frame.t === 0;
  byId("message").textContent = frame.t ? describeRound(state.yours, frame) : "Tap an arm to play it.";
  byId("arms-title").textContent = "What you have seen";
  board.show(frame, true);
  showArms(frame, null, play);
}

function armsTitle(run, frame) {
  if (frame.probabilities) return `What was revealed, and the next draw of ${run.name}`;
  if (frame.intervals) return `What was revealed, and the intervals of ${run.name}`;
  return "What was revealed";
}

function showReplay() {
  const run = state.watched;
  const frame = run.frames[state.step];
  const last = run.frames.length - 1;
  const position = frame.t ? `after round ${countText(frame.t)}` : "before round 1";
  showParts(false);
  byId("round").textContent = `${shortened(run.name, 24)}, ${position}`;
  byId("slider").max = last;
  byId("slider").value = state.step;
  byId("slider").setAttribute("aria-valuetext", position);
  byId("message").textContent = frame.t ? describeRound(run, frame) : "Nothing has been played yet.";
  byId("arms-title").textContent = armsTitle(run, frame);
  byId("curve-title").textContent = `${capitalised(page.regretName)}: ${twoDigits(frame.regret)}`;
  board.show(frame, false);
  showArms(frame, currentGame().means, null);
  showCurves(state.runs, run, frame.t);
  if (!isRecording) markWatched(state.runs, run);
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (!state.runs) {
    if (/^\d$/.test(event.key) && Number(event.key) < allArms.length) play(Number(event.key));
  } else if (event.key === "ArrowLeft" || event.key === "ArrowRight") {
    event.preventDefault();
    stepBy(event.key === "ArrowLeft" ? -1 : 1);
  }
}

document.addEventListener("keydown", onKey);
byId("stop").addEventListener("click", finish);
byId("new-game").addEventListener("click", () => startGame((state.number + 1) % page.games.length));
byId("back").addEventListener("click", () => stepBy(-1));
byId("forward").addEventListener("click", () => stepBy(1));
byId("autoplay").addEventListener("click", () => (state.timer ? pause() : resume()));
byId("slider").addEventListener("input", (event) => watch(state.watched, Number(event.target.value)));

if (isRecording) {
  state.runs = currentGame().runs;
  watch(state.runs[0], 0);
} else {
  byId("rules").textContent = `Play an arm each round, and keep your loss low. ${MODES[page.mode]}`;
  startGame(0);
}
