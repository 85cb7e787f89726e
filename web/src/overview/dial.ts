// The clock's geometry, in units of its view box. Midnight is on top, in local time.
import { instant, span } from "../api/mirror";
import type { Forecast } from "../gen/falcon/admin/v1/admin_pb";
import { Outcome, type Mirror } from "../gen/falcon/admin/v1/mirror_pb";
import { DAY, MINUTE } from "../i18n/format";

export interface Sync {
  name: string;
  /** Undefined for a planned sync. */
  outcome?: Outcome;
  start: number;
  end: number;
}

export interface Arc extends Sync {
  /** In turns from the top. `to` is never less than `from`, and may pass 1. */
  from: number;
  to: number;
  radius: number;
  width: number;
}

export interface Band {
  inner: number;
  outer: number;
}

export const PAST: Band = { inner: 196, outer: 282 };
export const PLANNED: Band = { inner: 116, outer: 190 };

const WIDTHS = [14, 11, 9, 7, 6, 5, 4, 3, 2];
const GAP = 1.5;
const TURN = 2 * Math.PI;

/** The runs of the last 24 hours, running ones included, oldest first. */
export function pastSyncs(mirrors: Mirror[], now: number): Sync[] {
  return mirrors
    .flatMap(({ name, recentRuns, currentRun }) =>
      (currentRun?.startedAt ? [...recentRuns, currentRun] : recentRuns).map((run) => {
        const end = Math.min(instant(run.finishedAt) ?? now, now);
        return { name, outcome: run.outcome, start: Math.min(instant(run.startedAt) ?? end, end), end };
      }),
    )
    .filter(({ end }) => end > now - DAY)
    .sort((a, b) => a.start - b.start);
}

/** Soonest first. An overdue one is put at now. */
export function plannedSyncs(forecasts: Forecast[], now: number): Sync[] {
  return forecasts
    .flatMap(({ name, dueAt, expectedDuration }) =>
      dueAt.map((due) => {
        const start = Math.max(instant(due)!, now);
        return { name, start, end: start + (span(expectedDuration) ?? 0) };
      }),
    )
    .filter(({ start }) => start < now + DAY)
    .sort((a, b) => a.start - b.start);
}

export function turnOf(time: number) {
  return ((time - new Date(time).getTimezoneOffset() * MINUTE) % DAY) / DAY;
}

/**
 * Lays the day that starts at `begin` into lanes, as wide as they can be with no two arcs touching. A site too dense
 * even for the thinnest lanes gets overlaps rather than gaps in the record.
 */
export function layOut(syncs: Sync[], band: Band, begin: number): Arc[] {
  const origin = turnOf(begin);
  const place = (time: number) => origin + Math.min(Math.max((time - begin) / DAY, 0), 1);
  const arcs = syncs.map((sync) => ({ ...sync, from: place(sync.start), to: place(sync.end), radius: 0, width: 0 }));
  for (const width of WIDTHS) {
    const pitch = width + GAP;
    const freeFrom = new Array<number>(Math.floor((band.outer - band.inner - GAP) / pitch)).fill(-Infinity);
    const fits = arcs.every((arc) => {
      let lane = freeFrom.findIndex((free) => free <= arc.from);
      if (lane < 0 && width !== WIDTHS.at(-1)) return false;
      if (lane < 0) lane = freeFrom.indexOf(Math.min(...freeFrom));
      arc.width = width;
      arc.radius = band.outer - GAP - pitch * (lane + 0.5);
      // Round ends stick out by half the width each.
      freeFrom[lane] = arc.to + pitch / (TURN * arc.radius);
      return true;
    });
    if (fits) break;
  }
  return arcs;
}

/** Joins the arcs of a lane that overlap: a path that covers itself many times takes long to paint. They come by start. */
export function joined(arcs: Arc[]): Arc[] {
  const [strokes, latest] = [new Array<Arc>(), new Map<number, Arc>()];
  for (const arc of arcs) {
    const last = latest.get(arc.radius);
    // Their round ends close a gap this small.
    if (last && (arc.from - last.to) * TURN * arc.radius < arc.width / 2) {
      last.to = Math.max(last.to, arc.to);
    } else {
      const stroke = { ...arc };
      strokes.push(stroke);
      latest.set(arc.radius, stroke);
    }
  }
  return strokes;
}

export function point(turn: number, radius: number) {
  const round = (value: number) => Math.round(value * 10) / 10;
  return { x: round(radius * Math.sin(turn * TURN)), y: round(-radius * Math.cos(turn * TURN)) };
}

/** In two halves, since one SVG arc can't be a whole circle. */
export function arcPath({ from, to, radius }: Arc) {
  const at = (turn: number) => Object.values(point(turn, radius)).join(" ");
  if ((to - from) * TURN * radius < 4) return `M${at(from)}L${at(to)}`;
  const bend = `A${radius} ${radius} 0 0 1 `;
  return `M${at(from)}${bend}${at((from + to) / 2)}${bend}${at(to)}`;
}

/** The nearest arc within reach of a point, so that thin ones are easy to hit. */
export function arcAt(arcs: Arc[], x: number, y: number) {
  const [radius, turn] = [Math.hypot(x, y), Math.atan2(x, -y) / TURN];
  let nearest: Arc | undefined;
  let least = 12;
  for (const arc of arcs) {
    const after = (((turn - arc.from) % 1) + 1) % 1;
    const along = Math.max(0, Math.min(after - (arc.to - arc.from), 1 - after));
    const distance = Math.hypot(radius - arc.radius, along * TURN * radius);
    if (distance < least) [nearest, least] = [arc, distance];
  }
  return nearest;
}
