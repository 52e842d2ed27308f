import type { ComponentChildren, VNode } from 'preact';
import { useEffect, useMemo, useRef, useState } from 'preact/hooks';
import { useWatched } from '../state/hooks.ts';
import { counted, number } from '../text/format.ts';
import { highlight, type Piece } from '../text/highlight.ts';
import { changedSpan, type FileDiff, filesOf, type Row } from '../text/patch.ts';
import { Button, Tag } from './basics.tsx';
import { Icon } from './icon.tsx';
import { painted } from './markdown.tsx';

type Side = 'before' | 'after';

const BLOCK_ROWS = 50;
const ROW_PIXELS = 20;
const FILES_A_PAGE = 40;
const LONG_LINE = 5000;
const SIDES = ['before', 'after'] as const;

function marked(pieces: readonly Piece[], span: [number, number] | undefined): ComponentChildren {
  if (!span) return pieces.map(painted);
  const between = (start: number, end: number): ComponentChildren => {
    let at = 0;
    return pieces.map(({ text, kind }) => {
      const part = text.slice(Math.max(0, start - at), Math.max(0, end - at));
      at += text.length;
      return part && painted({ text: part, kind });
    });
  };
  const [start, end] = span;
  return [between(0, start), end > start && <mark>{between(start, end)}</mark>, between(end, Number.POSITIVE_INFINITY)];
}

function LongLine({ text }: { text: string }): VNode {
  const [whole, setWhole] = useState(false);
  return (
    <span>
      {whole ? text : text.slice(0, LONG_LINE)}
      {!whole && (
        <Button onClick={() => setWhole(true)}>Show {counted(text.length - LONG_LINE, 'more character')}</Button>
      )}
    </span>
  );
}

function drawn(rows: readonly Row[], language: string, split: boolean): VNode[] {
  const pieces = new Map(
    SIDES.flatMap((side) => {
      const lines = rows.flatMap((row) => row[side] ?? []);
      const texts = lines.map(({ text }) => text);
      return highlight(texts, language).map((line, index) => [lines[index], line] as const);
    }),
  );
  const half = (row: Row, side: Side): VNode => {
    const line = row[side];
    if (!line) return <div class="line blank" />;
    const other = row.kind === 'changed' ? row[side === 'before' ? 'after' : 'before'] : undefined;
    const Text = row.kind === 'same' ? 'span' : side === 'before' ? 'del' : 'ins';
    const span = other && changedSpan(line.text, other.text);
    return (
      // A screen reader need not hear an unchanged line twice.
      <div class={`line ${Text}`} aria-hidden={row.kind === 'same' && side === 'before'}>
        <span class="number" data-number={line.number} aria-hidden="true" />
        <Text class="code">
          {line.text.length > LONG_LINE ? <LongLine text={line.text} /> : marked(pieces.get(line) ?? [], span)}
        </Text>
      </div>
    );
  };
  const result: VNode[] = [];
  const added: VNode[] = [];
  for (const row of rows) {
    if (row.kind !== 'changed') result.push(...added.splice(0));
    if (row.text !== undefined) result.push(<div class="between">{row.text}</div>);
    else if (split) result.push(half(row, 'before'), half(row, 'after'));
    else if (row.kind === 'same') result.push(half(row, 'after'));
    else {
      if (row.before) result.push(half(row, 'before'));
      if (row.after) added.push(half(row, 'after'));
    }
  }
  return [...result, ...added];
}

interface BlockProps {
  file: FileDiff;
  start: number;
  split: boolean;
  eager: boolean;
}

/** Some rows, which are only highlighted and drawn once they come near the screen. */
function Block({ file, start, split, eager }: BlockProps): VNode {
  const box = useRef<HTMLDivElement>(null);
  const [near, setNear] = useState(eager);
  useEffect(() => {
    if (near || !box.current) return undefined;
    const observer = new IntersectionObserver((seen) => seen.some((one) => one.isIntersecting) && setNear(true), {
      root: box.current.closest('.scroll'),
      rootMargin: '1000px',
    });
    observer.observe(box.current);
    return () => observer.disconnect();
  }, [near]);
  const rows = file.rows.slice(start, start + BLOCK_ROWS);
  const language = file.path.split('.').at(-1)?.toLowerCase() ?? '';
  const content = useMemo(() => near && drawn(rows, language, split), [near, file, split]);
  const style = { height: near ? '' : `${rows.length * ROW_PIXELS}px` };
  return (
    <div ref={box} class={split ? 'rows split' : 'rows'} style={style}>
      {content}
    </div>
  );
}

function File(props: { file: FileDiff; split: boolean; first: boolean; action: ComponentChildren }): VNode {
  const { file, first, action } = props;
  const [open, setOpen] = useState(true);
  const starts = Array.from({ length: Math.ceil(file.rows.length / BLOCK_ROWS) }, (_, index) => index * BLOCK_ROWS);
  const split = props.split && file.state === undefined;
  return (
    <section class="file" aria-label={`Changes to ${file.path}`}>
      <div class="file-head">
        <button type="button" class="fold-head" aria-expanded={open} onClick={() => setOpen(!open)}>
          <Icon name="chevron" />
          <span class="path">{file.path}</span>
          {file.state && <Tag>{file.state}</Tag>}
          <span class="tally">
            {file.added > 0 && <ins>+{number(file.added)}</ins>}
            {file.removed > 0 && <del>−{number(file.removed)}</del>}
          </span>
        </button>
        {action}
      </div>
      {open &&
        starts.map((start) => <Block key={start} file={file} start={start} split={split} eager={first && !start} />)}
    </section>
  );
}

interface DiffProps {
  patch: string;
  /** Side by side, where the screen is wide enough. */
  split?: boolean;
  actionFor?(path: string): ComponentChildren;
}

export function Diff({ patch, split = false, actionFor }: DiffProps): VNode {
  const files = useMemo(() => filesOf(patch), [patch]);
  const [shown, setShown] = useState(FILES_A_PAGE);
  const wide = useWatched(window, 'resize', () => innerWidth >= 900);
  return (
    <div class="diff">
      {files.slice(0, shown).map((file, index) => (
        <File key={file.path} file={file} split={split && wide} first={index === 0} action={actionFor?.(file.path)} />
      ))}
      {files.length > shown && (
        <Button onClick={() => setShown(shown + FILES_A_PAGE)}>Show more files ({files.length - shown} left)</Button>
      )}
    </div>
  );
}
