import { expect, test } from "vitest";
import { DAY, HOUR, MINUTE } from "../i18n/format";
import { arcAt, joined, layOut, PAST, pastSyncs, plannedSyncs, point } from "./dial";

const NOON = Date.UTC(2027, 0, 2, 12);
const at = (hours) => ({ seconds: BigInt(NOON / 1000 + hours * 3600), nanos: 0 });
const run = (from, to) => ({ startedAt: at(from), finishedAt: to && at(to) });
const hours = (syncs) => syncs.map(({ start, end }) => [start, end].map((time) => (time - NOON) / HOUR));

test("the rings hold a day each side of now", () => {
  const mirror = { recentRuns: [run(-30, -25), run(-26, -23), { finishedAt: at(-2) }], currentRun: run(-1) };
  expect(hours(pastSyncs([mirror], NOON))).toEqual([
    [-26, -23],
    [-2, -2],
    [-1, 0],
  ]);
  const forecast = { dueAt: [at(-1), at(23), at(24)], expectedDuration: { seconds: 7200n } };
  expect(hours(plannedSyncs([forecast], NOON))).toEqual([
    [0, 2],
    [23, 25],
  ]);
});

test("an arc over midnight is found on both sides of the top, and nowhere else", () => {
  const arcs = layOut([{ start: NOON - 13 * HOUR, end: NOON - 11 * HOUR }], PAST, NOON - DAY);
  const found = (hour) => arcAt(arcs, ...Object.values(point(hour / 24, arcs[0].radius))) !== undefined;
  expect([22.5, 23.5, 0.5, 1.5, 12].map(found)).toEqual([false, true, true, false, false]);
});

test("a day of 200 mirrors has no overlap, and one of 2,000 loses no arc", () => {
  const day = (count) =>
    Array.from({ length: count }, (_, index) => {
      const start = NOON + (index * DAY) / count;
      return { start, end: start + ((index * 7) % 11) * MINUTE };
    });
  const arcs = layOut(day(800), PAST, NOON);
  expect(arcs.some((a, index) => arcs.slice(index + 1).some((b) => a.radius === b.radius && b.from <= a.to))).toBe(
    false,
  );
  expect(layOut(day(8000), PAST, NOON).filter(({ radius }) => radius > PAST.inner && radius < PAST.outer)).toHaveLength(
    8000,
  );
});

test("arcs are painted as one only where they overlap in a lane", () => {
  const arc = (from, to, radius = 200) => ({ from, to, radius, width: 2 });
  const arcs = [arc(0.1, 0.3), arc(0.15, 0.2), arc(0.2, 0.25, 210), arc(0.29, 0.4), arc(0.41, 0.5)];
  expect(joined(arcs)).toEqual([arc(0.1, 0.4), arc(0.2, 0.25, 210), arc(0.41, 0.5)]);
  expect(arcs[0]).toEqual(arc(0.1, 0.3));
});
