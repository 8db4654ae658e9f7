// The table of arms, the ranking and the regret curves.

function percent(share) {
  return `${(100 * clamp(share, 0, 1)).toFixed(1)}%`;
}

function bar(share) {
  return html("span", { class: "bar", style: `width: ${percent(share)}` });
}

/** A row for each arm. `trueMeans` is null while they are secret, and `onPlay` in a replay. */
function showArms(frame, trueMeans, onPlay) {
  const values = [0, 1, ...Object.values(frame.seenMeans), ...(trueMeans ?? [])];
  const low = Math.floor(Math.min(...values));
  const high = Math.ceil(Math.max(...values));
  const share = (value) => clamp((value - low) / (high - low), 0, 1);
  const mark = (kind, value) => {
    const style = `left: ${percent(share(value))}`;
    return html("i", { class: kind, style, title: twoDigits(value) });
  };

  function meanPlot(arm) {
    const track = html("div", { class: "track" });
    if (frame.intervals) {
      const [from, to] = frame.intervals[arm].map(share);
      const style = `left: ${percent(from)}; width: ${percent(to - from)}`;
      track.append(html("i", { class: "interval", style }));
    }
    if (trueMeans) track.append(mark("truth", trueMeans[arm]));
    if (arm in frame.seenMeans) track.append(mark("dot", frame.seenMeans[arm]));
    return track;
  }

  function row(arm) {
    const name = armsHaveNames ? `${arm} ${page.names[arm]}` : String(arm);
    const mean = arm in frame.seenMeans ? twoDigits(frame.seenMeans[arm]) : "–";
    const made = html(
      "tr",
      { class: classes({ played: arm === frame.arm, playable: onPlay }) },
      html("td", { class: "name", title: name }, html("div", {}, name)),
      html("td", { class: "number" }, countText(frame.plays[arm])),
      html("td", { class: "number" }, countText(frame.counts[arm])),
      html("td", { class: "number" }, mean),
      html("td", { class: "plot" }, meanPlot(arm)),
    );
    if (frame.probabilities) {
      const chance = frame.probabilities[arm];
      const scaled = bar(chance / Math.max(0.5, ...frame.probabilities));
      const text = html("span", {}, `${Math.round(100 * chance)}%`);
      made.append(html("td", { class: "chance" }, html("div", {}, scaled, text)));
    }
    if (onPlay) made.addEventListener("click", () => onPlay(arm));
    return made;
  }

  byId("arms").replaceChildren(...allArms.map(row));
  byId("scale").textContent = `(${low} to ${high})`;
  byId("chance-head").hidden = !frame.probabilities;
  byId("key-interval").hidden = !frame.intervals;
  byId("key-truth").hidden = !trueMeans;
}

function finalRegret(run) {
  return run.frames.at(-1).regret;
}

/** A button for each run, least regret first. */
function showRanking(runs, onWatch) {
  const worst = Math.max(...runs.map(finalRegret), 1e-9);
  const ranked = [...runs].sort((a, b) => twoDigits(finalRegret(a)) - twoDigits(finalRegret(b)));
  const items = ranked.map((run) => {
    run.button = html(
      "button",
      { class: classes({ yours: run.yours }) },
      html("span", { "aria-hidden": true }),
      html("span", { class: "player" }, run.name),
      html("span", {}, bar(finalRegret(run) / worst)),
      html("span", { class: "score" }, twoDigits(finalRegret(run))),
    );
    run.button.addEventListener("click", () => onWatch(run));
    return html("li", {}, run.button);
  });
  byId("ranking").replaceChildren(...items);
}

function markWatched(runs, watched) {
  for (const run of runs) {
    run.button.setAttribute("aria-pressed", run === watched);
    run.button.firstChild.textContent = run === watched ? "▸" : "";
  }
}

const CURVE = { left: 36, right: 330, top: 8, bottom: 112 };

/** Every run's regret. Yours and the watched one are named at their ends. */
function showCurves(runs, watched, t) {
  const regrets = runs.flatMap((run) => run.frames.map((frame) => frame.regret));
  const low = Math.floor(Math.min(...regrets) + 1e-6);
  const high = Math.max(Math.ceil(Math.max(...regrets)), 1);
  const last = Math.max(watched.frames.at(-1).t, 1);
  const { left, right, top, bottom } = CURVE;
  const x = (round) => left + ((right - left) * round) / last;
  const y = (regret) => bottom - ((bottom - top) * (regret - low)) / (high - low);
  const curve = (run) => svg("polyline", {
    points: run.frames.map((frame) => `${x(frame.t)},${y(frame.regret)}`).join(" "),
    class: classes({ yours: run.yours, watched: run === watched && !run.yours }),
  });

  const named = runs.filter((run) => run.yours || run === watched);
  named.sort((a, b) => finalRegret(b) - finalRegret(a));
  let lowestLabel = -Infinity;
  const labels = named.map((run) => {
    lowestLabel = Math.max(y(finalRegret(run)), lowestLabel + 12); // Two labels must not overlap.
    const spot = { x: right + 6, y: lowestLabel, class: "start label" };
    return svg("text", spot, shortened(run.name, 10));
  });
  byId("curve").replaceChildren(
    ...[low, high].flatMap((value) => [
      svg("line", { x1: left, x2: right, y1: y(value), y2: y(value), class: "axis" }),
      svg("text", { x: left - 6, y: y(value), class: "end" }, countText(value)),
    ]),
    svg("text", { x: left, y: bottom + 12 }, "0"),
    svg("text", { x: right, y: bottom + 12, class: "end" }, `round ${countText(last)}`),
    ...runs.filter((run) => !named.includes(run)).map(curve),
    ...named.map(curve),
    svg("line", { x1: x(t), x2: x(t), y1: top, y2: bottom, class: "now" }),
    ...labels,
  );
}
