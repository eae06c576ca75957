/** A seeded source of whole numbers below a limit (Park and Miller's generator). */
export function randomFrom(seed: number): (limit: number) => number {
  return (limit) => {
    seed = (seed * 48_271) % 0x7fffffff;
    return Math.floor((seed / 0x7fffffff) * limit);
  };
}
