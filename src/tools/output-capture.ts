import { formatBytes } from '../base/byte-size.ts';
import { withoutEscapeCodes } from '../base/escape-codes.ts';
import { REDACTION_MARGIN, type Redactor } from '../secrets/redactor.ts';

/** Keeps the head and the tail of a command's output, in the same memory however much there is. */
export class OutputCapture {
  readonly #half: number;
  /** Each end keeps a margin beyond what is shown, so that a secret across a cut is still recognised. */
  readonly #room: number;
  readonly #head: Buffer[] = [];
  #tail?: Buffer;
  #tailLength = 0;
  #total = 0;

  constructor(limit: number) {
    this.#half = Math.floor(limit / 2);
    this.#room = this.#half + REDACTION_MARGIN;
  }

  add(chunk: Buffer): void {
    const forHead = Math.max(0, Math.min(chunk.length, this.#room - this.#total));
    this.#total += chunk.length;
    if (forHead > 0) this.#head.push(Buffer.from(chunk.subarray(0, forHead)));
    const rest = chunk.subarray(Math.max(forHead, chunk.length - this.#room));
    if (rest.length === 0) return;
    this.#tail ??= Buffer.allocUnsafe(this.#room);
    const kept = Math.min(this.#tailLength, this.#room - rest.length);
    this.#tail.copyWithin(0, this.#tailLength - kept, this.#tailLength);
    this.#tailLength = kept + rest.copy(this.#tail, kept);
  }

  text(redactor: Redactor): string {
    const tail = this.#tail?.subarray(0, this.#tailLength) ?? Buffer.alloc(0);
    const whole = this.#total <= 2 * this.#room;
    const start = plain(Buffer.concat(whole ? [...this.#head, tail] : this.#head));
    if (whole && start.length <= 2 * this.#half) return redactor.redact(start);
    const end = whole ? start : plain(tail);
    // Text in other scripts has fewer characters than bytes, and the margin must stay unshown.
    const shown = (text: string): number => Math.floor((text.length * this.#half) / Math.max(text.length, this.#room));
    const [first, last] = whole ? [this.#half, this.#half] : [shown(start), shown(end)];
    const head = redactor.redactSlice(start, 0, first);
    const rest = redactor.redactSlice(end, end.length - last, end.length);
    const dropped = Math.max(0, this.#total - Buffer.byteLength(head) - Buffer.byteLength(rest));
    return `${head}\n[${dropped} bytes (${formatBytes(dropped)}) of output dropped here]\n${rest}`;
  }
}

function plain(bytes: Buffer): string {
  return withoutEscapeCodes(bytes.toString());
}
