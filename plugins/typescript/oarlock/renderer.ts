export type Renderer<Config, Input> = {
  /** Names the output format. Throw to refuse a configuration. */
  describe(config: Config): string;
  /** Throw a `RenderError` to refuse an input. */
  render(input: Input, config: Config): string | Uint8Array;
};

/** Make the result the default export of `src/index.ts`. */
export function renderer<Config, Input>(definition: Renderer<Config, Input>): Renderer<Config, Input> {
  return definition;
}
