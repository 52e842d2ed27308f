import type { Proof } from '../proof/judge.ts';

/** One way to get edits out of a model. */
export interface Approach {
  /** Gives the proof, or nothing when it is stuck. It leaves the tree as the next attempt should find it. */
  attempt(number: number): Promise<Proof | undefined>;
  /** The model's own account of its change. Nothing has checked it. */
  readonly account: string;
}
