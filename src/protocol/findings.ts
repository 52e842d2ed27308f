/** What kind of claim a statement is: a fact, a guess, advice, or a stage of an action. */
export type Label = 'seen' | 'inferred' | 'advised' | 'proposed' | 'approved' | 'checked';

export interface Statement {
  label: Label;
  text: string;
}

/** An action of the catalog. */
export interface Remedy {
  name: string;
  argument?: string;
}

export interface Finding {
  /** What was looked at, such as `sandbox` or `provider ollama`. */
  subject: string;
  /** `broken`: work would fail, or a promise would not be kept. */
  status: 'ok' | 'warning' | 'broken';
  statements: Statement[];
  action?: Remedy;
}
