import { memo, useMemo, useState, type KeyboardEvent, type MouseEvent } from "react";
import { useNavigate } from "react-router";
import { mirrorPath } from "../api/mirror";
import { Outcome } from "../gen/falcon/admin/v1/mirror_pb";
import { t } from "../i18n";
import { DAY, formatClock, formatDay, formatDuration } from "../i18n/format";
import { outcomeLooks, Status } from "../ui/status";
import { arcAt, arcPath, joined, layOut, PAST, PLANNED, point, turnOf, type Arc, type Sync } from "./dial";

const HALF = 316;
/** In the order of drawing: what matters most lies on top. */
const KINDS = [undefined, Outcome.SUCCEEDED, Outcome.CANCELLED, Outcome.UNSPECIFIED, Outcome.FAILED];

const label = (outcome?: Outcome) => (outcome === undefined ? t.overview.planned : t.outcome[outcome]);

export function Clock({ past, planned, now }: { past: Sync[]; planned: Sync[]; now: number }) {
  const navigate = useNavigate();
  const arcs = useMemo(
    () => [...layOut(past, PAST, now - DAY), ...layOut(planned, PLANNED, now)],
    [past, planned, now],
  );
  const [pointed, setPointed] = useState<Arc>();
  // The arcs are made anew with each change to the site.
  const index = pointed ? arcs.findIndex((arc) => isSame(arc, pointed, now)) : -1;
  const chosen = arcs[index];

  const under = ({ currentTarget, clientX, clientY }: MouseEvent) => {
    const { left, top, width } = currentTarget.getBoundingClientRect();
    const scale = (2 * HALF) / width;
    return arcAt(arcs, (clientX - left) * scale - HALF, (clientY - top) * scale - HALF);
  };
  const open = (arc?: Arc) => void (arc && navigate(mirrorPath(arc.name)));
  const onKeyDown = (event: KeyboardEvent) => {
    const step = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 }[event.key];
    if (event.key === "Enter") open(chosen);
    if (event.key === "Escape") setPointed(undefined);
    if (!step) return;
    event.preventDefault();
    const from = chosen ? index : past.length - (step > 0 ? 1 : 0);
    setPointed(arcs.at((from + step) % arcs.length));
  };

  const [hub, tip] = [point(turnOf(now), PLANNED.inner - 6), point(turnOf(now), PAST.outer + 7)];
  return (
    <figure className="clock">
      <div
        className="clock-dial"
        role="application"
        tabIndex={0}
        aria-label={`${t.overview.clock}. ${t.overview.clockKeys}`}
        data-pointing={chosen !== undefined || undefined}
        onKeyDown={onKeyDown}
        onBlur={() => setPointed(undefined)}
        onPointerMove={(event) => event.pointerType !== "touch" && setPointed(under(event))}
        onPointerLeave={(event) => event.pointerType !== "touch" && setPointed(undefined)}
        // A finger can't hover, so its first tap only points.
        onClick={(event) => (under(event) === chosen ? open(chosen) : setPointed(under(event)))}
      >
        <svg viewBox={`${-HALF} ${-HALF} ${2 * HALF} ${2 * HALF}`} aria-hidden>
          <Face />
          <line className="clock-hand" x1={hub.x} y1={hub.y} x2={tip.x} y2={tip.y} />
          <circle cx={tip.x} cy={tip.y} r={3.5} fill="var(--text)" />
          <g className="clock-all">
            <Arcs arcs={arcs} />
          </g>
          {chosen && (
            <>
              <path d={arcPath(chosen)} stroke="var(--text)" strokeWidth={chosen.width + 4} />
              <path d={arcPath(chosen)} stroke="var(--surface)" strokeWidth={chosen.width + 1} />
              <Arcs arcs={arcs.filter(({ name }) => name === chosen.name)} />
            </>
          )}
        </svg>
        <div className="clock-centre">
          <div aria-live="polite">{chosen && <Reading sync={chosen} />}</div>
          {!chosen && (
            <>
              <strong className="clock-time numeric">{formatClock(now)}</strong>
              <span className="muted">{formatDay(now)}</span>
              <span className="muted small wide-only">{t.overview.tally(past.length, planned.length)}</span>
            </>
          )}
        </div>
      </div>
      <Legend />
    </figure>
  );
}

/** An overdue sync's start moves with the time. */
function isSame(arc: Arc, earlier: Arc, now: number) {
  const start = earlier.outcome === undefined ? Math.max(earlier.start, now) : earlier.start;
  return arc.name === earlier.name && arc.start === start && arc.outcome === earlier.outcome;
}

function Reading({ sync: { name, outcome, start, end } }: { sync: Sync }) {
  const length = formatDuration(end - start);
  return (
    <>
      <strong className="clip">{name}</strong>
      {outcome === undefined ? (
        <span className="muted">{label()}</span>
      ) : (
        <Status {...outcomeLooks[outcome]} label={label(outcome)} />
      )}
      <span className="muted small">
        <span className="wide-only">{formatDay(start)} </span>
        {formatClock(start)}
      </span>
      <span className="muted small">{outcome !== undefined ? length : end > start && t.overview.about(length)}</span>
    </>
  );
}

const Face = memo(function Face() {
  return (
    <>
      {[PAST, PLANNED].map(({ inner, outer }) => (
        <circle key={inner} r={(inner + outer) / 2} fill="none" stroke="var(--sunken)" strokeWidth={outer - inner} />
      ))}
      {Array.from({ length: 24 }, (_, hour) => {
        const [from, to, text] = [
          point(hour / 24, PLANNED.inner),
          point(hour / 24, PAST.outer),
          point(hour / 24, PAST.outer + 21),
        ];
        return (
          <g key={hour}>
            <line x1={from.x} y1={from.y} x2={to.x} y2={to.y} stroke="var(--surface)" strokeWidth={hour % 6 ? 1 : 3} />
            <text {...text} data-minor={hour % 3 > 0 || undefined}>
              {String(hour).padStart(2, "0")}
            </text>
          </g>
        );
      })}
    </>
  );
});

/** One path for each kind, however many arcs there are. */
const Arcs = memo(function Arcs({ arcs }: { arcs: Arc[] }) {
  return KINDS.map((outcome) => {
    const own = arcs.filter((arc) => arc.outcome === outcome);
    const ends = () => own.map(({ to, radius }) => point(to, radius));
    return (
      own[0] && (
        <Strokes
          key={label(outcome)}
          outcome={outcome}
          path={joined(own).map(arcPath).join("")}
          ends={ends}
          width={own[0].width}
        />
      )
    );
  });
});

interface StrokesProps {
  outcome?: Outcome;
  path: string;
  ends: () => { x: number; y: number }[];
  width: number;
}

/** The kinds differ in shape as well as colour: a failure ends in a cross, a running sync in a ring, and a cancelled one is hollow. */
function Strokes({ outcome, path, ends, width }: StrokesProps) {
  if (outcome === undefined) return <path data-kind="planned" d={path} stroke="var(--plan-mark)" strokeWidth={width} />;
  const arm = Math.max(width * 0.36, 3);
  const marks = (shape: string) =>
    ends()
      .map(({ x, y }) => `M${x} ${y}${shape}`)
      .join("");
  return (
    <g data-tone={outcomeLooks[outcome].tone} stroke="var(--mark)">
      <path d={path} strokeWidth={outcome === Outcome.FAILED ? width * 0.35 : width} />
      {outcome === Outcome.CANCELLED && <path d={path} stroke="var(--sunken)" strokeWidth={width * 0.6} />}
      {outcome === Outcome.UNSPECIFIED && <path d={marks("h0")} stroke="var(--surface)" strokeWidth={width * 0.5} />}
      {outcome === Outcome.FAILED && (
        <path
          d={marks(`m${-arm} ${-arm}l${2 * arm} ${2 * arm}m0 ${-2 * arm}l${-2 * arm} ${2 * arm}`)}
          strokeWidth={arm * 0.65}
        />
      )}
    </g>
  );
}

const Legend = memo(function Legend() {
  return (
    <figcaption className="muted small">
      <ul className="line wraps">
        {[Outcome.SUCCEEDED, Outcome.FAILED, Outcome.CANCELLED, Outcome.UNSPECIFIED, undefined].map((outcome) => (
          <li key={label(outcome)} className="line">
            <svg width={24} height={12} aria-hidden>
              <Strokes outcome={outcome} path="M5 6H18" ends={() => [{ x: 18, y: 6 }]} width={9} />
            </svg>
            {label(outcome)}
          </li>
        ))}
      </ul>
      {t.overview.rings}
    </figcaption>
  );
});
