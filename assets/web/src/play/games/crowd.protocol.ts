// The protocol of `crowd`, as `schema crowd --typescript` writes it.

/** A bigint only past 2^53. */
export type Int64 = number | bigint;
export type CurrentMap = string;
export type HostInput = number[];
export type Lane = { length: number };
export type Ownership = { seat: SeatId; body: boolean };
export type Parent = number;
export type Player = { seat: SeatId; name: string; connected: boolean; is_ai: boolean };
export type PlayerHost = { seat: SeatId; since: Int64 };
export type Pose = { position: Vec3; rotation: Quat };
export type Quat = [number, number, number, number];
export type Score = number;
export type SeatId = number;
export type Stick = { across: number; along: number };
export type Teleports = number;
export type Vec3 = [number, number, number];
export type WrittenPose = Pose;

export interface GameProtocol {
  components: { Ownership: Ownership; Parent: Parent; Teleports: Teleports; WrittenPose: WrittenPose; Player: Player; HostInput: HostInput; Score: Score };
  writable: { WrittenPose: WrittenPose };
  creatable: { [name: symbol]: never };
  resources: { PlayerHost: PlayerHost; CurrentMap: CurrentMap; Lane: Lane };
  messages: { [name: symbol]: never };
  sendable: { [name: symbol]: never };
  calls: { [name: symbol]: never };
  questions: { [name: symbol]: never };
  input: Stick;
  pulse: never;
}
