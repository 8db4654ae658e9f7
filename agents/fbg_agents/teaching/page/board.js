// The graph: an arm is a node to tap, and a frame says what the last round revealed.

const BOARD = { width: 400, height: 370, marginX: 44, marginY: 40 };
const MOST_NAMED_ARMS = 20;
const MOST_PLAIN_EDGES = 120;

/** A layout's points in the board's pixels, and the radius at which nodes keep apart. */
function placeArms(layout) {
  const reach = (axis) => Math.max(0.5, ...layout.map((point) => Math.abs(point[axis])));
  const fitX = (BOARD.width / 2 - BOARD.marginX) / reach(0);
  const fitY = (BOARD.height / 2 - BOARD.marginY) / reach(1);
  const most = 1.3 * Math.min(fitX, fitY); // A layout is stretched only a little.
  const spots = layout.map(([x, y]) => ({
    x: BOARD.width / 2 + x * Math.min(fitX, most),
    y: BOARD.height / 2 - y * Math.min(fitY, most),
  }));
  const gaps = spots.flatMap((a, i) => spots.slice(0, i).map((b) => distance(a, b)));
  const nearest = Math.min(...gaps);
  return { spots, radius: clamp(0.34 * nearest, 8, 23), reach: clamp(nearest / 2, 10, 34) };
}

function distance(a, b) {
  return Math.hypot(b.x - a.x, b.y - a.y);
}

/** Pale for the loss 0, and dark for 1. */
function shade(loss) {
  return `hsl(210 65% ${90 - 64 * clamp(loss, 0, 1)}%)`;
}

class Board {
  /** The nodes are made once, so that the keyboard's focus stays on an arm between rounds. */
  constructor(onPlay) {
    this.places = page.layouts.map(placeArms);
    this.nodes = allArms.map((arm) => this.makeNode(arm, onPlay));
    byId("nodes").append(...this.nodes);
  }

  makeNode(arm, onPlay) {
    const node = svg(
      "g",
      { role: "button", "data-arm": arm },
      svg("circle", { class: "target" }),
      svg("rect", { class: "ring" }),
      svg("rect", { class: "body" }),
      svg("text", {}, String(arm)),
    );
    node.addEventListener("click", () => onPlay(arm));
    node.addEventListener("keydown", (event) => {
      if (event.key === "Enter" || event.key === " ") {
        event.preventDefault();
        onPlay(arm);
      }
    });
    node.addEventListener("pointerenter", (event) => {
      this.preview(event.pointerType === "mouse" ? arm : null);
    });
    node.addEventListener("focus", () => this.preview(node.matches(":focus-visible") ? arm : null));
    node.addEventListener("pointerleave", () => this.preview(null));
    node.addEventListener("blur", () => this.preview(null));
    return node;
  }

  show(frame, playing) {
    this.frame = frame;
    this.playing = playing;
    this.place = this.places[frame.layout];
    this.graph = frame.graph === null ? null : page.graphs[frame.graph];
    this.drawEdges();
    this.preview(null);
    const others = frame.revealed.filter((arm) => arm !== frame.arm);
    byId("arrows").replaceChildren(...others.map((arm) => this.line(frame.arm, arm, "thick")));
    allArms.forEach((arm) => this.drawNode(arm));
    byId("tags").replaceChildren(...allArms.flatMap((arm) => this.tags(arm)));
    byId("remark").textContent = frame.remark;
    byId("caption").textContent = this.caption();
  }

  /** Where the coming graph is known, mark what the arm under the pointer would reveal. */
  preview(arm) {
    const known = arm !== null && this.playing && this.frame.graphIsNext;
    const heads = known ? this.graph[arm].filter((head) => head !== arm) : [];
    byId("preview").replaceChildren(...heads.map((head) => this.line(arm, head, null)));
  }

  line(tail, head, arrow) {
    const from = this.place.spots[tail];
    const to = this.place.spots[head];
    const length = distance(from, to);
    const fromBelow = (from.y - to.y) / length > 0.6;
    const tag = fromBelow && this.lossTag(head) ? this.tagSize() : 0; // It must not hide the arrow.
    const gap = this.place.radius + tag + (arrow === "thick" ? 6 : 2);
    const share = 1 - gap / length;
    return svg("line", {
      x1: from.x,
      y1: from.y,
      x2: from.x + share * (to.x - from.x),
      y2: from.y + share * (to.y - from.y),
      "marker-end": arrow ? `url(#${arrow}-arrow)` : "none",
    });
  }

  /** An edge that goes both ways is one plain line. */
  drawEdges() {
    const lines = [];
    for (const [tail, heads] of (this.graph ?? []).entries()) {
      for (const head of heads) {
        if (!this.graph[head].includes(tail)) {
          lines.push(this.line(tail, head, "thin"));
        } else if (tail < head) {
          lines.push(this.line(tail, head, null));
        }
      }
    }
    byId("edges").replaceChildren(...lines);
    byId("edges").classList.toggle("dense", lines.length > MOST_PLAIN_EDGES);
  }

  lacksLoop(arm) {
    return this.graph !== null && !this.graph[arm].includes(arm);
  }

  drawNode(arm) {
    const { spots, radius, reach } = this.place;
    const node = this.nodes[arm];
    const [target, ring, body, number] = node.children;
    const revealed = this.frame.revealed.includes(arm);
    const loss = this.frame.losses[arm];
    const asleep = this.frame.asleep.includes(arm);
    const outline = (size) => ({
      x: -size,
      y: -size,
      width: 2 * size,
      height: 2 * size,
      rx: this.lacksLoop(arm) ? 3 : size,
    });
    target.setAttribute("r", reach);
    withContent(ring, outline(radius + 4.5), []);
    withContent(body, outline(radius), []);
    body.style.fill = revealed ? shade(loss) : "";
    number.setAttribute("font-size", clamp(0.8 * radius, 9, 17));

    const played = arm === this.frame.arm;
    const words = [armTitle(arm)];
    if (revealed) words.push(`lost ${lossText(loss)}`);
    if (asleep) words.push("asleep");
    if (this.frame.graphIsNext) words.push(`reveals ${this.graph[arm].join(", ") || "nothing"}`);
    withContent(node, {
      class: classes({ node: true, played, revealed, asleep, dark: revealed && loss > 0.6 }),
      transform: `translate(${spots[arm].x} ${spots[arm].y})`,
      tabindex: this.playing ? 0 : -1,
      "aria-disabled": !this.playing || asleep,
      "aria-label": words.join(", "),
    }, []);
  }

  tagSize() {
    return clamp(0.62 * this.place.radius, 8.5, 13);
  }

  /** The arm's loss in a tag below it, and its name above. */
  tags(arm) {
    const { x, y } = this.place.spots[arm];
    const radius = this.place.radius;
    const size = this.tagSize();
    const tags = [];
    const above = [];
    if (armsHaveNames && allArms.length <= MOST_NAMED_ARMS) {
      above.push(shortened(page.names[arm], 12));
    }
    if (this.frame.asleep.includes(arm)) above.push("zz");
    if (above.length) {
      const spot = { x, y: y - radius - size, "font-size": size, class: "name" };
      tags.push(svg("text", spot, above.join(" ")));
    }
    const text = this.lossTag(arm);
    if (text) {
      const width = size * (0.55 * text.length + 0.9);
      const middle = y + radius + 0.3 * size;
      const box = { x: x - width / 2, y: middle - 0.65 * size, width, height: 1.3 * size, rx: 5 };
      const label = svg("text", { x, y: middle, "font-size": size }, text);
      const unrevealed = !this.frame.revealed.includes(arm);
      tags.push(svg("g", { class: classes({ unrevealed }) }, svg("rect", box), label));
    }
    return tags;
  }

  lossTag(arm) {
    const { losses, readings, revealed } = this.frame;
    const word = this.place.radius > 18 ? "loss " : ""; // Where there is room for it.
    if (revealed.includes(arm)) return word + lossText(losses[arm]);
    if (arm in readings) return `~${twoDigits(readings[arm])}`;
    if (arm in losses) return `(${lossText(losses[arm])})`;
    return arm === this.frame.arm ? `${word}?` : "";
  }

  caption() {
    const { t, graphIsNext, losses, readings, revealed, asleep } = this.frame;
    const parts = [];
    if (this.graph === null) {
      parts.push(page.mode === "hidden" ? "The graph is hidden." : "The graph comes after the round.");
    } else if (graphIsNext) {
      parts.push(`Thin lines: what each arm will reveal in round ${countText(t + 1)}.`);
    } else {
      parts.push(`Thin lines: the graph of round ${countText(Math.max(t, 1))}.`);
    }
    if (t > 0) parts.push("Thick arrows and tags: the losses just revealed.");
    if (allArms.some((arm) => this.lacksLoop(arm))) parts.push("A square does not reveal itself.");
    if (Object.keys(losses).length > revealed.length) parts.push("In brackets: not revealed.");
    if (Object.keys(readings).length) parts.push("A ~ marks a noisy reading.");
    if (asleep.length) parts.push("An arm with zz sleeps in the next round.");
    return parts.join(" ");
  }
}
