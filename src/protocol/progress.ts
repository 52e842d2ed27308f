/** How far a long job has come. `done` and `total` count bytes, and are absent where the amount is unknown. */
export interface Progress {
  label: string;
  done?: number;
  total?: number;
}
