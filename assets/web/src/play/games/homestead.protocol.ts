// The protocol of `homestead`, as `schema homestead --typescript` writes it.

/** A bigint only past 2^53. */
export type Int64 = number | bigint;
export type Coin = Int64;
export type CurrentMap = string;
export type Give = { seat: SeatId; coins: Int64 };
export type HostInput = number[];
export type Mint = { made: Int64 };
export type Ownership = { seat: SeatId; body: boolean };
export type Parent = number;
export type PickUp = number;
export type Player = { seat: SeatId; name: string; connected: boolean; is_ai: boolean };
export type PlayerHost = { seat: SeatId; since: Int64 };
export type Pose = { position: Vec3; rotation: Quat };
export type Purse = { coins: Int64; picked: Int64; received: Int64; given: Int64 };
export type Quat = [number, number, number, number];
export type SeatId = number;
export type Teleports = number;
export type Vec3 = [number, number, number];
export type Walk = [number, number];
export type WrittenPose = Pose;

export interface GameProtocol {
  components: { Ownership: Ownership; Parent: Parent; Teleports: Teleports; WrittenPose: WrittenPose; Player: Player; HostInput: HostInput; Coin: Coin; Purse: Purse };
  writable: { WrittenPose: WrittenPose };
  creatable: { [name: symbol]: never };
  resources: { PlayerHost: PlayerHost; CurrentMap: CurrentMap; Mint: Mint };
  messages: { [name: symbol]: never };
  sendable: { [name: symbol]: never };
  calls: { Give: { request: Give; reply: null }; PickUp: { request: PickUp; reply: Coin } };
  questions: { [name: symbol]: never };
  input: Walk;
  pulse: never;
}
