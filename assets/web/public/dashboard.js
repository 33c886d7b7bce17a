/*! Heronry, MIT or Apache-2.0. Replays are read with these:

fzstd
MIT License

Copyright (c) 2020 Arjun Barrett

Permission is hereby granted, free of charge, to any person obtaining a copy
of this software and associated documentation files (the "Software"), to deal
in the Software without restriction, including without limitation the rights
to use, copy, modify, merge, publish, distribute, sublicense, and/or sell
copies of the Software, and to permit persons to whom the Software is
furnished to do so, subject to the following conditions:

The above copyright notice and this permission notice shall be included in all
copies or substantial portions of the Software.

THE SOFTWARE IS PROVIDED "AS IS", WITHOUT WARRANTY OF ANY KIND, EXPRESS OR
IMPLIED, INCLUDING BUT NOT LIMITED TO THE WARRANTIES OF MERCHANTABILITY,
FITNESS FOR A PARTICULAR PURPOSE AND NONINFRINGEMENT. IN NO EVENT SHALL THE
AUTHORS OR COPYRIGHT HOLDERS BE LIABLE FOR ANY CLAIM, DAMAGES OR OTHER
LIABILITY, WHETHER IN AN ACTION OF CONTRACT, TORT OR OTHERWISE, ARISING FROM,
OUT OF OR IN CONNECTION WITH THE SOFTWARE OR THE USE OR OTHER DEALINGS IN THE
SOFTWARE.

@noble/hashes
The MIT License (MIT)

Copyright (c) 2022 Paul Miller (https://paulmillr.com)

Permission is hereby granted, free of charge, to any person obtaining a copy
of this software and associated documentation files (the “Software”), to deal
in the Software without restriction, including without limitation the rights
to use, copy, modify, merge, publish, distribute, sublicense, and/or sell
copies of the Software, and to permit persons to whom the Software is
furnished to do so, subject to the following conditions:

The above copyright notice and this permission notice shall be included in
all copies or substantial portions of the Software.

THE SOFTWARE IS PROVIDED “AS IS”, WITHOUT WARRANTY OF ANY KIND, EXPRESS OR
IMPLIED, INCLUDING BUT NOT LIMITED TO THE WARRANTIES OF MERCHANTABILITY,
FITNESS FOR A PARTICULAR PURPOSE AND NONINFRINGEMENT. IN NO EVENT SHALL THE
AUTHORS OR COPYRIGHT HOLDERS BE LIABLE FOR ANY CLAIM, DAMAGES OR OTHER
LIABILITY, WHETHER IN AN ACTION OF CONTRACT, TORT OR OTHERWISE, ARISING FROM,
OUT OF OR IN CONNECTION WITH THE SOFTWARE OR THE USE OR OTHER DEALINGS IN
THE SOFTWARE.
*/
var Wn=new Set(["unreachable","server_busy","address_busy","server_stopping","link_dropped","too_slow","store_failed","room_restoring","issuer_down","still_seated","moved"]),A=class t extends Error{constructor(n,r=null,i){
let o=n.replaceAll("_"," ");super(i??(typeof r=="string"?`${o}: ${r}`:o));this.reason=n;this.detail=r}reason;detail;name="Refusal";static from(n,r){let[i,o]=typeof n=="string"?[n]:Object.entries(n)[0]??
["malformed"];return new t(i,o,r)}static parse(n){let{refusal:r,message:i}=JSON.parse(n);return t.from(r,i)}get isPassing(){return Wn.has(this.reason)}};async function ue(t,e){let n={method:"POST",body:JSON.
stringify(e),headers:{"content-type":"application/json"}},r=new AbortController,i=setTimeout(()=>r.abort(),1e4);try{let o=await fetch(t,{...e===void 0?{}:n,signal:r.signal});if(o.ok)return o;throw A.parse(
await o.text())}catch(o){throw o instanceof A?o:new A("unreachable",String(t),`cannot reach ${String(t)}; check the address, and the server's \`origins\``)}finally{clearTimeout(i)}}async function qe(t,e){
return await(await ue(t,e)).json()}var nn=t=>t.flatMap(e=>Array.isArray(e)?nn(e):e instanceof Node?e:e||e===0?String(e):[]);function p(t,e=null,...n){let[r="div",...i]=t.split("."),o=document.createElement(r);i.length>0&&(o.className=i.
join(" "));for(let[s,a]of Object.entries(e??{}))typeof a=="function"?Object.assign(o,{[s]:a}):a!==!1&&a!==void 0&&o.setAttribute(s,a===!0?"":String(a));return o.append(...nn(n)),o}function L(t,...e){let n=(r,i)=>{
for(i.forEach((o,s)=>{let a=r.childNodes[s];if(!a)r.append(o);else if(a.nodeName!==o.nodeName)a.replaceWith(o);else if(a instanceof HTMLElement&&o instanceof HTMLElement){for(let{name:c}of[...a.attributes])
o.hasAttribute(c)||a.removeAttribute(c);for(let{name:c,value:l}of o.attributes)a.getAttribute(c)!==l&&a.setAttribute(c,l);a.onclick=o.onclick,n(a,[...o.childNodes])}else a.nodeValue!==o.nodeValue&&(a.
nodeValue=o.nodeValue)});r.childNodes.length>i.length;)r.lastChild?.remove()};n(t,[...p("div",null,e).childNodes])}var B=(t,e,n="")=>p(`button${n}`,{type:"button",onclick:e},t);function xt(t,e,...n){let r=i=>{
i.preventDefault();let o=i.currentTarget;e(Object.fromEntries(new FormData(o)),o)};return p(`form${t}`,{onsubmit:r,autocomplete:"off"},n)}var vt=t=>p("a.brand",{href:t},p("img",{src:"/icon.svg",alt:""}),
p("span",null,"Heronry"));function Xe(t){let e=p("p",{class:t instanceof Error?"bad":"note"},t instanceof Error?t.message:String(t)),n=document.querySelector(".toasts")??document.body.appendChild(p("d\
iv.toasts",{role:"status"}));n.replaceChildren(...[...n.children].filter(r=>r.textContent!==e.textContent).slice(-2),e),setTimeout(()=>e.remove(),t instanceof Error?4e3:8e3)}function he(t,e,n={},r=""){
return new Promise(i=>{let o=l=>{c.remove(),i(l)},s=Object.entries(n).map(([l,[u,h]])=>p("label",null,u,p("input",{name:l,value:h,required:!0}))),a=p("div.row.end",null,B("Cancel",()=>o(null)),p("butt\
on.primary",null,e)),c=p("dialog",{onclose:()=>o(null)},xt(".stack",o,p("h2",null,t),r&&p("p.dim",null,r),s,a));document.body.appendChild(c).showModal()})}var Ie=t=>t<1e3?`${Math.round(t)} B`:t<1e6?`${(t/
1e3).toFixed(1)} kB`:`${(t/1e6).toFixed(1)} MB`,Ne=t=>`${Math.floor(t/60)}:${String(Math.floor(t%60)).padStart(2,"0")}`;var pe=(...t)=>t.map(encodeURIComponent).join("/"),H=(t,e)=>qe(`/admin/api/${t}`,e);var kt=(t,e,n)=>Math.min(n,Math.max(e,t));var $=t=>new A("malformed",t);function Le(t){return t<2**32?32-Math.clz32(t):32+Le(Math.floor(t/2**32))}function Tt(t,e,n){let r=e<31?1<<e:2**e;return t+r*Math.ceil((n-t)/r-.5)+0}var rn=new DataView(new ArrayBuffer(
4)),Ge=class{constructor(e){this.data=e}data;at=0;get remaining(){return this.data.length*8-this.at}get(e){if(e>24)return this.get(24)+this.get(e-24)*2**24;if(e>this.remaining)throw $("a frame ends ea\
rly");let{data:n,at:r}=this,i=r>>>3,o=(n[i]??0)|(n[i+1]??0)<<8|(n[i+2]??0)<<16|(n[i+3]??0)<<24;return this.at+=e,o>>>(r&7)&(1<<e)-1}flag(){return this.get(1)===1}number(e){let n=0;for(;!this.flag();)if(++n+
e>53)throw $("a number is too long");return(2**n+this.get(n)-1)*(1<<e)+this.get(e)}vector(e,n){let r=this.get(5),i=[0,0,0];for(let o=e;o<n;o++){let s=this.get(r);i[o]=s>>>1^-(s&1)}return i}float(){return rn.
setUint32(0,this.get(32)),rn.getFloat32(0)}bytes(){let e=this.number(1);if(e*8>this.remaining)throw $("a value ends early");let n=new Uint8Array(e);for(let r=0;r<e;r++)n[r]=this.get(8);return n}};var Je=251,St=new Uint8Array(8),Ze=new DataView(St.buffer),Et=t=>Number.isSafeInteger(Number(t))?Number(t):t,et=class{constructor(e){this.data=e}data;at=0;byte(){let e=this.data[this.at++];if(e===void 0)
throw $("a value ends early");return e}take(e){if(e>this.data.length-this.at)throw $("a value ends early");return this.data.subarray(this.at,this.at+=e)}varint(){let e=this.byte();if(e<Je)return e;let n=this.
take(2<<e-Je);return n.length<=4?n.reduceRight((r,i)=>r*256+i,0):Et(n.reduceRight((r,i)=>r<<8n|BigInt(i),0n))}float(e){for(let n=0;n<e;n++)St[n]=this.byte();return e===4?Ze.getFloat32(0,!0):Ze.getFloat64(
0,!0)}},tt=class{data=[];put(e){for(let n of e)this.data.push(n)}varint(e){if(e<Je)return void this.data.push(Number(e));let[n,r]=[BigInt(e),0];for(;n>>BigInt(16<<r)>0n;)r++;this.data.push(Je+r);for(let i=2<<
r;i>0;i--,n>>=8n)this.data.push(Number(n&255n))}float(e,n){n===4?Ze.setFloat32(0,e,!0):Ze.setFloat64(0,e,!0),this.put(St.subarray(0,n))}};var Yn=1e18,zn=1<<20,[on,sn]=[new TextDecoder("utf-8",{ignoreBOM:!0}),new TextEncoder];function Y(t,e,n){if(!t)throw new A("bad_request",`\`${e}\` must be ${n}`)}var un=t=>typeof t=="object"&&t!==null;
function At(t){let e=Number(t.varint());if(e>zn)throw $("a list is too long");return e}function Qn(t,e){let[n,r]=t?[-(1n<<BigInt(e-1)),1n<<BigInt(e-1)]:[0n,1n<<BigInt(e)],i=`a whole number from ${n} t\
o ${r-1n}`;return{read(o){if(e===8)return t?o.byte()<<24>>24:o.byte();let s=o.varint();return t?typeof s=="bigint"?Et(s>>1n^-(s&1n)):s%2?-(s+1)/2:s/2:s},write(o,s,a){Y(typeof o=="bigint"||Number.isSafeInteger(
o),a,i);let c=BigInt(o);Y(c>=n&&c<r,a,i),e===8?s.data.push(Number(c)&255):s.varint(t?c<0n?~c*2n+1n:c*2n:c)}}}var an=t=>({read:e=>e.float(t),write(e,n,r){if(typeof e!="number"||!(Math.abs(e)<=Yn))throw new A(
"bad_number",r);n.float(e,t)}}),Pt={read:()=>null,write:()=>{}},cn={read:t=>t.take(At(t)),write(t,e,n){Y(t instanceof Uint8Array,n,"a Uint8Array"),e.varint(t.length),e.put(t)}},qn={UNIT:Pt,UNITSTRUCT:Pt,
BYTES:cn,F32:an(4),F64:an(8),BOOL:{read:t=>t.byte()===1,write(t,e,n){Y(typeof t=="boolean",n,"true or false"),e.data.push(Number(t))}},STR:{read:t=>on.decode(t.take(At(t))),write(t,e,n){Y(typeof t=="s\
tring",n,"a string"),cn.write(sn.encode(t),e,n)}},CHAR:{read:t=>on.decode(t.take(Math.max(1,Math.clz32(~((t.data[t.at]??0)<<24))))),write(t,e,n){Y(typeof t=="string"&&/^.$/su.test(t),n,"one character"),
e.put(sn.encode(t))}}},Xn=t=>({read:e=>e.byte()?t.read(e):null,write(e,n,r){let i=e!=null;n.data.push(Number(i)),i&&t.write(e,n,r)}}),ln=t=>({read:e=>Array.from({length:At(e)},()=>t.read(e)),write(e,n,r){
Y(Array.isArray(e),r,"an array"),n.varint(e.length);for(let i of e)t.write(i,n,`${r}[]`)}}),nt=t=>({read:e=>t.map(n=>n.read(e)),write(e,n,r){Y(Array.isArray(e)&&e.length===t.length,r,`an array of ${t.
length}`),t.forEach((i,o)=>i.write(e[o],n,`${r}[${o}]`))}}),Gn=t=>({read:e=>new Map(t.read(e)),write(e,n,r){Y(e instanceof Map,r,"a Map"),t.write([...e],n,r)}}),Jn=t=>({read(e){let n={};for(let[r,i]of t)
n[r]=i.read(e);return n},write(e,n,r){Y(un(e),r,"an object");for(let[i,o]of t)o.write(e[i],n,`${r}.${i}`)}});function Zn(t){let e=new Map(t.map(i=>[i.index,i])),n=new Map(t.map(i=>[i.name,i])),r=`one \
of ${[...n.keys()].join(", ")}`;return{read(i){let o=e.get(Number(i.varint()));if(!o)throw $("an enum has no such variant");return o.part?{[o.name]:o.part.read(i)}:o.name},write(i,o,s){let[a,c]=un(i)?
Object.entries(i)[0]??[]:[i],l=n.get(a);Y(l!==void 0,s,r),o.varint(l.index),l.part?.write(c,o,`${s}.${l.name}`)}}}function er({format:t,types:e}){let n=new Map,r=i=>{if(typeof i=="string")return qn[i]??
Qn(i.startsWith("I"),Number(i.slice(1)));if("OPTION"in i)return Xn(r(i.OPTION));if("SEQ"in i)return ln(r(i.SEQ));if("MAP"in i)return Gn(ln(nt([r(i.MAP.KEY),r(i.MAP.VALUE)])));if("TUPLE"in i)return nt(
i.TUPLE.map(r));if("TUPLESTRUCT"in i)return nt(i.TUPLESTRUCT.map(r));if("TUPLEARRAY"in i)return nt(new Array(i.TUPLEARRAY.SIZE).fill(r(i.TUPLEARRAY.CONTENT)));if("NEWTYPE"in i)return r(i.NEWTYPE);if("\
NEWTYPESTRUCT"in i)return r(i.NEWTYPESTRUCT);if("STRUCT"in i)return Jn(i.STRUCT.flatMap(c=>Object.entries(c)).map(([c,l])=>[c,r(l)]));if("ENUM"in i)return Zn(Object.entries(i.ENUM).flatMap(([c,l])=>Object.
entries(l).map(([u,h])=>({index:Number(c),name:u,part:h==="UNIT"?null:r(h)}))));let[o,s]=[n.get(i.TYPENAME),e[i.TYPENAME]];if(o)return o;if(!s)throw $(`the schema lacks ${i.TYPENAME}`);let a={...Pt};return n.
set(i.TYPENAME,a),Object.assign(a,r(s))};return r(t)}var Mt=class{constructor(e,n=0){this.index=n;[this.name,this.usage,this.part]=[e.name,e.usage,er(e)]}index;name;usage;part;decode(e){let n=new et(e),
r=this.part.read(n);if(n.at!==e.length)throw $(`\`${this.name}\` has bytes left over`);return r}encode(e,n=1/0){let r=new tt;if(this.part.write(e,r,this.name),r.data.length>n)throw new A("too_large",this.
name);return Uint8Array.from(r.data)}},fe=class{all;named;constructor(e){this.all=e.map((n,r)=>new Mt(n,r)),this.named=new Map(this.all.map(n=>[n.name,n]))}at(e){let n=this.all[e];if(!n)throw $("a typ\
e is not in the schema");return n}get(e,...n){let r=this.named.get(e);if(!r)throw new A("unknown_type",e);if(n.length>0&&!n.includes(r.usage))throw new A("undeclared",`${n.join(" or ")} for ${e}`);return r}};var J={ownership:0,parent:1,teleports:2,pose:3,player:4},Ue=1;var K=[0,0,0],me=(t,e,n=1)=>[t[0]+e[0]*n,t[1]+e[1]*n,t[2]+e[2]*n],ie=(t,e)=>me(K,t,e);function Rt([t,e,n,r],i=[0,0,0,1]){let o=Math.sqrt(t*t+e*e+n*n+r*r);return o>0?[t/o,e/o,n/o,r/o]:i}function Ot(t,e){
let n=[0,0,0,Math.cos(e/2)];return n[t]=Math.sin(e/2),n}var Ce=([t,e,n,r],[i,o,s,a])=>[r*i+t*a+e*s-n*o,r*o-t*s+e*a+n*i,r*s+t*o-e*i+n*a,r*a-t*i-e*o-n*s],hn=([t,e,n,r])=>[-t,-e,-n,r];function _t(t,e,n){
if(e===K)return t;let r=Math.hypot(...e);return r===0?t:Ce([...ie(e,Math.sin(r*n/2)/r),Math.cos(r*n/2)],t)}function It(t,e){let[n,r,i,o]=Ce(e.rotation,hn(t.rotation)),s=Math.hypot(n,r,i),a=s<1e-8?K:ie(
[n,r,i],(o<0?-2:2)*Math.atan2(s,Math.abs(o))/s);return{position:me(e.position,t.position,-1),turn:a}}function Nt(t,e,n){return!e||n<=0?t:{position:me(t.position,e.position,n),rotation:_t(t.rotation,e.
turn,n)}}var pn=(t,e,n)=>Nt(t,It(t,e),n);function fn(t,e){let[n,r,i]=Ce(Ce(t.rotation,[...e.position,0]),hn(t.rotation));return{position:me(t.position,[n,r,i]),rotation:Ce(t.rotation,e.rotation)}}function xe(t,e){let n=e-t.tick;return{position:me(t.position,t.velocity,n),rotation:_t(t.rotation,t.spin,n)}}var tr=({position:t,rotation:e},n)=>({tick:n,position:t,rotation:e,velocity:K,spin:K}),[nr,
rr,mn]=[1,2,3],de=Math.fround,rt=class{originAxes;axes;fine;coarse;perTick;angleBits;angleStep;originStep;constructor(e){let n=de(e.view_radius??1),r=i=>({step:i,bits:Math.min(40,1+Le(Math.floor(de(de(
de(n*de(1.36))/i)+4))))});this.axes=e.space==="2d"?2:3,this.originAxes=e.view_radius===null?0:this.axes,this.fine=r(de(e.precision)),this.coarse=r(de(e.far_precision)),this.perTick=2.5/e.tick_rate,this.
angleBits=Math.min(20,Math.max(2,e.angle_bits)),this.angleStep=2*Math.PI/2**this.angleBits,this.originStep=n/8}read(e,n,r,i){let o=e.flag()?e.number(3)+1:0,s=e.get(2);if(s===mn&&o===0)return tr(this.exact(
e),n);if(s===mn){if(!i)throw $("a turn has no track");let d=n-o+1,y=me(i.position,i.velocity,d-i.tick);return{tick:d,position:y,rotation:this.rotation(e,K),velocity:i.velocity,spin:this.spin(e)}}let{step:a,
bits:c}=s===nr?this.coarse:this.fine,l=e.vector(0,this.axes),u=d=>Tt(e.get(c),c,Math.trunc(r[d]*this.originStep/a-l[d]*this.perTick*o)),h=s===rr?e.vector(0,this.axes):[u(0),u(1),this.axes===3?u(2):0];
return{tick:n-o,position:ie(h,a),rotation:this.rotation(e,l),velocity:ie(l,a*this.perTick),spin:this.spin(e)}}rotation(e,[n,r]){if(e.flag())return Ot(this.axes===2?2:1,e.get(this.angleBits)*this.angleStep);
if(this.axes===2)return Rt([0,0,r,Math.sqrt(n*n+r*r)+n],[0,0,1,0]);let[i,o]=[e.get(2),this.angleBits+1],s=[0,0,0,0];for(let a=1;a<4;a++)s[(i+a)%4]=Tt(e.get(o),o,0)*Math.SQRT1_2/(2**this.angleBits-1);return s[i]=
Math.sqrt(Math.max(0,1-Math.hypot(...s)**2)),Rt(s)}spin(e){return e.flag()?ie(e.vector(this.axes===2?2:0,3),this.angleStep*this.perTick):K}exact(e){let n=[e.float(),e.float(),this.axes===3?e.float():0],
r=()=>e.flag()?e.float():0;return{position:n,rotation:this.axes===2?Ot(2,e.float()):[r(),r(),r(),r()]}}};var it=class{constructor(e,n){this.id=e;this.view=n}id;view;values=new Map;trail=null;source="stated";slot=-1;written=null;predicted=null;value(e){let n=this.written?.get(e);return n?n.value:this.values.
get(e)?.value}get(e){let[n,r]=[this.predicted?.value(e),this.view.types.get(e)];return n===void 0?this.value(r.index):n}has(e){return this.get(e)!==void 0}get components(){return Object.fromEntries([...this.
values.keys()].map(e=>[this.view.types.at(e).name,this.value(e)]))}get localPose(){let e=this.written?.get(J.pose)?.value,n=this.view.drawing();return e??this.predicted?.pose()??(n&&this.trail?.drawn(
n))??this.newestPose}get pose(){let e=this.localPose;for(let n=this.parent,r=0;e&&n&&r<64;n=n.parent,r++){let i=n.localPose;i&&(e=fn(i,e))}return e}get newestPose(){return this.trail&&xe(this.trail.newest,
this.view.tick)}get velocity(){return ie(this.trail?.newest.velocity??K,this.view.tickRate)}get parent(){return this.view.entities.get(this.value(J.parent))??null}get player(){return this.value(J.player)??
null}get owner(){return this.value(J.ownership)?.seat??this.player?.seat??null}get isBody(){return this.value(J.ownership)?.body??!1}};var $e=class{constructor(e){this.newest=e;this.tracks=[e]}newest;tracks;slip=null;fadedAt=0;follow(e,n){let r=n&&e.tick-n.gap<n.tick?this.drawn(n):null,{tracks:i}=this;for(;(i.at(-1)?.tick??-1)>=e.tick;)
i.pop();for(i.push(this.newest=e);(i[1]?.tick??1/0)<=(n?.tick??e.tick);)i.shift();n&&r&&([this.slip,this.fadedAt]=[It(this.known(n),r),n.tick+n.blend])}drawn(e){return Nt(this.known(e),this.slip,Math.
min(1,(this.fadedAt-e.tick)/e.blend))}known({tick:e,gap:n}){let r=this.tracks.findLastIndex(a=>a.tick<=e),[i,o=null]=[this.tracks[r],this.tracks[r+1]];if(!i)return xe(o??this.newest,(o??this.newest).tick);
if(!o||o.tick-e>=n)return xe(i,e);let s=Math.max(o.tick-n,i.tick);return pn(xe(i,s),o,(e-s)/(o.tick-s))}};var[dn,Lt,ir]=[0,2,3],[Ut,st]=[-1,-2],ot=class{types=new fe([]);tickRate=0;tick=0;drawing=()=>null;entities=new Map;changes=[];slots=new Map;beginAgain(){this.slots.clear();for(let e of this.entities.
values())e.source==="stated"&&(e.source="stale")}dropStale(){for(let e of this.entities.values())e.source==="stale"&&this.remove(e)}clear(){for(let e of this.entities.values())this.remove(e)}add(e){let n=new it(
e,this);return this.entities.set(e,n),this.changes.push([n,Ut]),n}remove(e){!e||this.entities.get(e.id)!==e||(this.entities.delete(e.id),this.vacate(e),this.changes.push([e,st]))}set(e,n,r,i){let[o,s]=[
e.values.get(n),i?this.types.at(n).decode(i):void 0];o&&o.tick>r||((n===J.teleports||n===J.parent)&&o?.value!==s&&(e.trail&&=new $e(e.trail.newest)),i?e.values.set(n,{tick:r,value:s}):e.values.delete(
n),r>=(e.written?.get(n)?.accepted??1/0)&&e.written?.delete(n),this.changes.push([e,n]))}apply(e,n,r,i,o){let s=e.number(2)+6;for(;e.remaining>=8;){let a=e.get(s),c=e.get(2);if(c===ir){this.remove(this.
slots.get(a));continue}let l=c===Lt?this.enter(a,e.number(10)):this.slots.get(a);if(!l)throw $("a row is for an empty slot");if(c===dn||e.flag()){let u=n.read(e,r,i,l.trail?.newest);l.trail?l.trail.follow(
u,o):l.trail=new $e(u)}else c===Lt&&(l.trail=null);c!==dn&&this.readValues(e,l,r,c===Lt)}}readValues(e,n,r,i){let o=Le(this.types.all.length-1),s=i&&n.values.size>0?new Set(n.values.keys()):null;for(;e.
flag();){let a=e.get(o);s?.delete(a),e.flag()?this.set(n,a,r,e.bytes()):e.flag()?n.values.has(a)||n.values.set(a,{tick:0,value:void 0}):this.set(n,a,r,null)}s?.forEach(a=>this.set(n,a,r,null))}enter(e,n){
let r=this.slots.get(e);r?.id!==n&&this.remove(r);let i=this.entities.get(n)??this.add(n);return this.vacate(i),i.slot=e,i.source="stated",this.slots.set(e,i),i}vacate(e){this.slots.get(e.slot)===e&&this.
slots.delete(e.slot)}};var at=class{view=new ot;topics=null;listeners=new Map;get entities(){return[...this.view.entities.values()].filter(e=>e.id!==Ue)}entity(e){return this.view.entities.get(e)??null}get roster(){return this.
entities.flatMap(e=>e.player??[]).sort((e,n)=>e.seat-n.seat)}resource(e){return this.view.entities.get(Ue)?.get(e)}get resources(){return this.view.entities.get(Ue)?.components??{}}get tickRate(){return this.
view.tickRate}get viewTick(){return this.view.drawing()?.tick??this.view.tick}onEnter(e){return this.announceChanges(),this.entities.forEach(n=>e(n)),this.listen("enter",e)}onLeave(e){return this.listen(
"leave",e)}onChange(e,n){this.announceChanges();for(let r of this.entities)r.has(e)&&n(r.get(e),r);return this.listen(`change ${e}`,n)}onResource(e,n){return this.resource(e)!==void 0&&n(this.resource(
e)),this.listen(`change ${e}`,n)}onMessage(e,n){return this.topics?.get(e),this.listen(`message ${e}`,n)}listen(e,n){let r=this.listeners.get(e)??new Set;return this.listeners.set(e,r.add(n)),()=>{r.delete(
n)}}emit(e,...n){for(let r of[...this.listeners.get(e)??[]])try{r(...n)}catch(i){queueMicrotask(()=>{throw i})}}announceChanges(){let{changes:e,types:n}=this.view;if(e.length!==0){this.view.changes=[];
for(let[r,i]of e)i!==Ut&&i!==st?this.emit(`change ${n.at(i).name}`,r.value(i),r):r.id!==Ue&&this.emit(i===st?"leave":"enter",r)}}};var Ct=t=>t/2**32|0,$t=t=>t>>>0;function yn(t){return t instanceof Uint8Array||ArrayBuffer.isView(t)&&t.constructor.name==="Uint8Array"&&"BYTES_PER_ELEMENT"in t&&t.BYTES_PER_ELEMENT===1}var Fe=t=>t?`"${t}" `:"",Ft=(t,e)=>Object.prototype.
hasOwnProperty.call(t,e);function Ve(t,e=""){if(typeof t!="number")throw new TypeError(Fe(e)+"expected number, got "+typeof t);if(!Number.isSafeInteger(t)||t<0)throw new RangeError(Fe(e)+"expected int\
eger >= 0, got "+t);return t}function ct(t,e="outputLen"){if(Ve(t,e),t>=2**29)throw new RangeError(Fe(e)+"expected fewer than 2^29 bytes");return t}function oe(t,e,n=""){if(yn(t)&&(e===void 0||t.length===e))return t;e!==void 0&&Ve(e,"length");let r=yn(t),i=e!==void 0?` of length ${e}`:"",o=r?`length=${t.length}`:`type=${typeof t}`,s=Fe(n)+"expect\
ed Uint8Array"+i+", got "+o;throw r?new RangeError(s):new TypeError(s)}function Vt(t){return Uint8Array.from(oe(t))}var or=(t,e)=>{if(t===null||typeof t!="object"||Array.isArray(t)||Object.prototype.toString.call(t)!=="[object Object]")throw new TypeError(Fe(e==="object"?"":e)+"expected object, got type="+typeof t)},
bn=(t,e)=>{if(or(t,e),ArrayBuffer.isView(t))throw new TypeError(`"${e}" expected object, got ArrayBuffer view`);if(Ft(t,"__proto__"))throw new TypeError(`"${e}.__proto__" is not allowed`)};function ve(t,e=!0){
if(e!==!0&&e!==!1)throw new TypeError('"checkFinished" expected boolean, got type='+typeof e);if(t.destroyed)throw new Error("hash was destroyed");if(e&&t.finished)throw new Error("digest() was alread\
y called")}function lt(t,e){oe(t,void 0,"output");let n=e.outputLen;if(!(t.length>=n))throw new RangeError('"output" expected length >= '+n)}function gn(t){return new Uint8Array(t.buffer,t.byteOffset,
t.byteLength)}function Be(t){return new Uint32Array(t.buffer,t.byteOffset,Math.floor(t.byteLength/4))}function Z(...t){for(let e=0;e<t.length;e++)t[e].fill(0)}var ke=new Uint8Array(new Uint32Array([287454020]).buffer)[0]===68;function wn(t){return t<<24&4278190080|t<<8&16711680|t>>>8&65280|t>>>24&255}var xn=ke?t=>t:t=>wn(t)>>>0;function sr(t){for(let e=0;e<
t.length;e++)t[e]=wn(t[e]);return t}var Te=ke?t=>t:sr;function Bt(t,e,n="opts",r=[]){bn(t,"defaults"),e!==void 0&&bn(e,n);let i=Object.assign(Object.create(null),t,e);if(e===void 0)return i;let o=Object.getPrototypeOf(e);if((o===Object.prototype||o===null)&&
Object.getOwnPropertyNames(e).length===Object.keys(e).length)return i;for(let s of r.concat(Object.keys(t)))if(Ft(e,s))Object.prototype.propertyIsEnumerable.call(e,s)||(i[s]=e[s]);else if(s in e){for(let a=o;a!==
null;a=Object.getPrototypeOf(a))if(Ft(a,s)){if(a===Object.prototype)break;throw new TypeError(`"${s}" option must be an own property`)}}return i}function ar(t,e){try{return ct(t.outputLen),t.update(e).
digest()}catch(n){throw t.destroy(),n}}function vn(t){let e;try{return e=new Uint8Array(ct(t.outputLen)),t.digestInto(e),e}catch(n){throw e&&Z(e),t.destroy(),n}}function Ht(t,e,n,r=!1){let i=Uint8Array.
prototype,o=Object.getPrototypeOf,s=ArrayBuffer.isView,a=Object.prototype.hasOwnProperty,c=Object.getOwnPropertyDescriptor(o(i),Symbol.toStringTag).get;return Object.freeze(Object.assign((u,h)=>r&&h!==
void 0||!s(u)||o(u)!==i||c.call(u)!=="Uint8Array"||a.call(u,"length")||a.call(u,"buffer")||a.call(u,"byteOffset")||a.call(u,"byteLength")||u.length>e?t(u,h):n(u,u.length),t))}function cr(t,e,n){let r=e(
void 0);return t.outputLen=r.outputLen,t.blockLen=r.blockLen,t.canXOF=r.canXOF,t.create=i=>e(i),n&&Object.assign(t,n),Object.freeze(t)}function kn(t,e){return cr((r,i)=>ar(t(i),r),t,e)}function lr(t,e,n){let r=0;for(let i=2,o=0;o<t.length;i++){let s=2;for(;i%s;)s++;if(s===i){let a=e(i)%1*4294967296|0;t[o++]=a,r=(r<<5)-r+a|0}}if(r!==n)throw new Error("invalid SHA2 constants");return t}
var Tn=lr(new Uint32Array(8),Math.sqrt,-1516613119);var ut=Te;var ht=class{S;buffer;buffer32;words;finished=!1;destroyed=!1;length=0;pos=0;blockLen;outputLen;canXOF=!1;constructor(e,n,r){Ve(e),Ve(n),this.blockLen=e,this.outputLen=n,this.buffer=new Uint8Array(e),
this.words=r||Uint32Array,this.buffer32=new this.words(this.buffer.buffer,0,e>>>2)}update(e){ve(this),oe(e);let{blockLen:n,buffer:r,buffer32:i}=this,o=e.length,s=e.byteOffset,a=e.buffer;for(let c=0;c<
o;){this.pos===n&&(ut(i),this.compress(i,0,!1),ut(i),this.pos=0);let l=Math.min(n-this.pos,o-c),u=s+c;if(ke&&l===n&&!(u%4)&&c+l<o){let h=new this.words(a,u,Math.floor((o-c)/4));for(let d=0;c+n<o;d+=i.
length,c+=n)this.length+=n,this.compress(h,d,!1);continue}r.set(c===0&&l===o?e:e.subarray(c,c+l),this.pos),this.pos+=l,this.length+=l,c+=l}return this}digestInto(e){if(ve(this),lt(e,this),e.byteOffset&
3)throw new RangeError('"output" expected 4-byte aligned byteOffset, got '+e.byteOffset);let{pos:n,buffer32:r}=this;this.finished=!0,this.buffer.fill(0,n),ut(r),this.compress(r,0,!0),ut(r);let i=this.
get(),o=e===this.buffer?r:Be(e),s=Math.floor(this.outputLen/4);for(let u=0;u<s;u++)o[u]=xn(i[u]);let a=this.outputLen%4;if(!a)return;let c=s*4,l=i[s];for(let u=0;u<a;u++)e[c+u]=l>>>8*u}digest(){let{buffer:e,
outputLen:n}=this;this.digestInto(e);let r=e.slice(0,n);return this.destroy(),r}_cloneInto(e){let{buffer:n,length:r,finished:i,destroyed:o,outputLen:s,pos:a}=this;return e||=new this.constructor({dkLen:s}),
this.S&&e.S.set(this.S),e.buffer.set(n),e.destroyed=o,e.finished=i,e.length=r,e.pos=a,e.outputLen=s,e}clone(){return this._cloneInto()}};var D={CHUNK_START:1,CHUNK_END:2,PARENT:4,ROOT:8,KEYED_HASH:16,DERIVE_KEY_CONTEXT:32,DERIVE_KEY_MATERIAL:64},ye=Tn.slice(),ur=new Int32Array(ye),hr=["dkLen","key","context"],He=Te;function Se(t,e,n,r,i,o,s,a,c){
i|=0,o|=0,s|=0,a|=0;let l=n[0]|0,u=n[1]|0,h=n[2]|0,d=n[3]|0,y=n[4]|0,g=n[5]|0,f=n[6]|0,b=n[7]|0,E=1779033703,k=-1150833019,S=1013904242,T=-1521486534,w=i,m=o,x=s,v=a,I=t[e]|0,O=t[e+1]|0,F=t[e+2]|0,V=t[e+
3]|0,C=t[e+4]|0,M=t[e+5]|0,P=t[e+6]|0,N=t[e+7]|0,q=t[e+8]|0,X=t[e+9]|0,G=t[e+10]|0,ne=t[e+11]|0,se=t[e+12]|0,re=t[e+13]|0,ae=t[e+14]|0,ce=t[e+15]|0;for(let we=0,W=0;we<4;we++)l=(l+I|0)+y|0,u=(u+F|0)+g|
0,h=(h+C|0)+f|0,d=(d+P|0)+b|0,w^=l,w=w>>>16|w<<16,m^=u,m=m>>>16|m<<16,x^=h,x=x>>>16|x<<16,v^=d,v=v>>>16|v<<16,E=E+w|0,k=k+m|0,S=S+x|0,T=T+v|0,y^=E,y=y>>>12|y<<20,g^=k,g=g>>>12|g<<20,f^=S,f=f>>>12|f<<20,
b^=T,b=b>>>12|b<<20,l=(l+O|0)+y|0,u=(u+V|0)+g|0,h=(h+M|0)+f|0,d=(d+N|0)+b|0,w^=l,w=w>>>8|w<<24,m^=u,m=m>>>8|m<<24,x^=h,x=x>>>8|x<<24,v^=d,v=v>>>8|v<<24,E=E+w|0,k=k+m|0,S=S+x|0,T=T+v|0,y^=E,y=y>>>7|y<<
25,g^=k,g=g>>>7|g<<25,f^=S,f=f>>>7|f<<25,b^=T,b=b>>>7|b<<25,l=(l+q|0)+g|0,u=(u+G|0)+f|0,h=(h+se|0)+b|0,d=(d+ae|0)+y|0,v^=l,v=v>>>16|v<<16,w^=u,w=w>>>16|w<<16,m^=h,m=m>>>16|m<<16,x^=d,x=x>>>16|x<<16,S=
S+v|0,T=T+w|0,E=E+m|0,k=k+x|0,g^=S,g=g>>>12|g<<20,f^=T,f=f>>>12|f<<20,b^=E,b=b>>>12|b<<20,y^=k,y=y>>>12|y<<20,l=(l+X|0)+g|0,u=(u+ne|0)+f|0,h=(h+re|0)+b|0,d=(d+ce|0)+y|0,v^=l,v=v>>>8|v<<24,w^=u,w=w>>>8|
w<<24,m^=h,m=m>>>8|m<<24,x^=d,x=x>>>8|x<<24,S=S+v|0,T=T+w|0,E=E+m|0,k=k+x|0,g^=S,g=g>>>7|g<<25,f^=T,f=f>>>7|f<<25,b^=E,b=b>>>7|b<<25,y^=k,y=y>>>7|y<<25,we<3&&(l=(l+F|0)+y|0,u=(u+V|0)+g|0,h=(h+N|0)+f|0,
d=(d+C|0)+b|0,w^=l,w=w>>>16|w<<16,m^=u,m=m>>>16|m<<16,x^=h,x=x>>>16|x<<16,v^=d,v=v>>>16|v<<16,E=E+w|0,k=k+m|0,S=S+x|0,T=T+v|0,y^=E,y=y>>>12|y<<20,g^=k,g=g>>>12|g<<20,f^=S,f=f>>>12|f<<20,b^=T,b=b>>>12|
b<<20,l=(l+P|0)+y|0,u=(u+G|0)+g|0,h=(h+I|0)+f|0,d=(d+re|0)+b|0,w^=l,w=w>>>8|w<<24,m^=u,m=m>>>8|m<<24,x^=h,x=x>>>8|x<<24,v^=d,v=v>>>8|v<<24,E=E+w|0,k=k+m|0,S=S+x|0,T=T+v|0,y^=E,y=y>>>7|y<<25,g^=k,g=g>>>
7|g<<25,f^=S,f=f>>>7|f<<25,b^=T,b=b>>>7|b<<25,l=(l+O|0)+g|0,u=(u+se|0)+f|0,h=(h+X|0)+b|0,d=(d+ce|0)+y|0,v^=l,v=v>>>16|v<<16,w^=u,w=w>>>16|w<<16,m^=h,m=m>>>16|m<<16,x^=d,x=x>>>16|x<<16,S=S+v|0,T=T+w|0,
E=E+m|0,k=k+x|0,g^=S,g=g>>>12|g<<20,f^=T,f=f>>>12|f<<20,b^=E,b=b>>>12|b<<20,y^=k,y=y>>>12|y<<20,l=(l+ne|0)+g|0,u=(u+M|0)+f|0,h=(h+ae|0)+b|0,d=(d+q|0)+y|0,v^=l,v=v>>>8|v<<24,w^=u,w=w>>>8|w<<24,m^=h,m=m>>>
8|m<<24,x^=d,x=x>>>8|x<<24,S=S+v|0,T=T+w|0,E=E+m|0,k=k+x|0,g^=S,g=g>>>7|g<<25,f^=T,f=f>>>7|f<<25,b^=E,b=b>>>7|b<<25,y^=k,y=y>>>7|y<<25,W=I,I=V,V=se,se=ne,ne=W,W=O,O=C,C=re,re=ce,ce=W,W=F,F=G,G=X,X=M,M=
W,W=P,P=N,N=ae,ae=q,q=W);c&&(r[8]=E^n[0],r[9]=k^n[1],r[10]=S^n[2],r[11]=T^n[3],r[12]=w^n[4],r[13]=m^n[5],r[14]=x^n[6],r[15]=v^n[7]),r[0]=l^E,r[1]=u^k,r[2]=h^S,r[3]=d^T,r[4]=y^w,r[5]=g^m,r[6]=f^x,r[7]=
b^v}var pr=new Int32Array(24),Dt=!1;function Sn(t,e,n,r){let i=0,o=8;for(;i+4<=n;i+=4,o++){let s=e+i;r[o]=t[s]|t[s+1]<<8|t[s+2]<<16|t[s+3]<<24}if(i<n){let s=0;for(let a=0;i<n;i++,a+=8)s|=t[e+i]<<a;r[o++]=
s}for(;o<24;o++)r[o]=0}function fr(t,e,n){let r=D.CHUNK_START,i=ur,o=0;if(ke&&e>64&&!(t.byteOffset&3)){let c=new Int32Array(t.buffer,t.byteOffset,e>>>2);for(;e-o>64;o+=64,r=0,i=n)Se(c,o>>>2,i,n,0,0,64,
r,!1)}else for(;e-o>64;o+=64,r=0,i=n)Sn(t,o,64,n),Se(n,8,i,n,0,0,64,r,!1);let s=e-o;Sn(t,o,s,n),Se(n,8,i,n,0,0,s,r|D.CHUNK_END|D.ROOT,!1);let a=new Uint8Array(32);for(let c=0;c<8;c++){let l=n[c],u=c*4;
a[u]=l,a[u+1]=l>>>8,a[u+2]=l>>>16,a[u+3]=l>>>24}return a}function mr(t,e){let n=!Dt,r=n?pr:new Int32Array(24);n&&(Dt=!0);try{return fr(t,e,r)}finally{for(let i=0;i<24;i++)r[i]=0;n&&(Dt=!1)}}var jt=class t extends ht{canXOF=!0;chunkPos=0;chunksDone=0;flags=0;IV;state;stack=[];posOut=0;bufferOut32=new Int32Array(
16);bufferOut;chunkOut=0;enableXOF=!0;constructor(e,n=0){let r=e===void 0?void 0:Bt({},e,"opts",hr);super(64,r===void 0||r.dkLen===void 0?32:r.dkLen,Int32Array);let i=r?.key,o=r?.context,s=o!==void 0;
if(i!==void 0){if(s)throw new Error('cannot use both "key" and "context"');oe(i,32,"key");let a=Vt(i);this.IV=Be(a),Te(this.IV),this.flags=n|D.KEYED_HASH}else if(s){oe(o,void 0,"context");let a=o,c=new t(
{dkLen:32},D.DERIVE_KEY_CONTEXT).update(a).digest();this.IV=Be(c),Te(this.IV),this.flags=n|D.DERIVE_KEY_MATERIAL}else this.IV=ye,this.flags=n;this.state=new Int32Array(8),this.state.set(this.IV),this.
bufferOut=gn(this.bufferOut32)}get(){return[]}set(){}compress(e,n=0,r=!1){let i=this.flags;this.chunkPos||(i|=D.CHUNK_START),(this.chunkPos===15||r)&&(i|=D.CHUNK_END),r||(this.pos=this.blockLen);let o=this.
chunksDone;if(Se(e,n,this.state,this.state,$t(o),Ct(o),this.pos,i,!1),this.chunkPos+=1,this.chunkPos===16||r){let{IV:s,stack:a,buffer32:c}=this,l=this.state,u;for(let d=this.chunksDone+1;r||!(d&1);d=Math.
floor(d/2)){let y=a.pop();if(!y)break;c.set(y,0),c.set(l,8),l.set(s),Se(c,0,l,l,0,0,64,this.flags|D.PARENT,!1),u&&Z(u),u=y}this.chunksDone++,this.chunkPos=0,a.push(l);let h=u||new Int32Array(8);h.set(
s),this.state=h}this.pos=0}_cloneInto(e){let n=!!e&&e.finished&&!e.destroyed;e=super._cloneInto(e);let{IV:r,flags:i,state:o,chunkPos:s,posOut:a,chunkOut:c,stack:l,chunksDone:u}=this;return e.state.set(
o),e.stack=l.map(h=>Int32Array.from(h)),r===ye?(e.IV!==ye&&Z(e.IV),e.IV=ye):e.IV===ye?e.IV=r.slice():e.IV.set(r),e.flags=i,e.chunkPos=s,e.chunksDone=u,e.posOut=a,e.chunkOut=c,e.enableXOF=this.enableXOF,
this.finished?e.bufferOut32.set(this.bufferOut32):n&&Z(e.bufferOut32),e}destroy(){this.destroyed=!0,Z(this.state,this.buffer32,this.bufferOut32),this.IV!==ye&&Z(this.IV),Z(...this.stack)}b2CompressOut(){
let{state:e,pos:n,flags:r,buffer32:i,bufferOut32:o}=this,s=this.chunkOut++,a=$t(s),c=Ct(s);He(i),Se(i,0,e,o,a,c,n,r,!0),He(i),He(o),this.posOut=0}finish(){if(this.finished)return;this.finished=!0,this.
buffer.fill(0,this.pos);let e=this.flags|D.ROOT;this.stack.length?(e|=D.PARENT,He(this.buffer32),this.compress(this.buffer32,0,!0),He(this.buffer32),this.chunksDone=0,this.pos=this.blockLen):e|=(this.
chunkPos?0:D.CHUNK_START)|D.CHUNK_END,this.flags=e,this.posOut=this.blockLen}writeInto(e){ve(this,!1),oe(e),this.finish();let{blockLen:n,bufferOut:r}=this;for(let i=0,o=e.length;i<o;){this.posOut>=n&&
this.b2CompressOut();let s=Math.min(n-this.posOut,o-i);if(this.posOut===0&&s===n)e.set(r,i);else for(let a=0;a<s;a++)e[i+a]=r[this.posOut+a];this.posOut+=s,i+=s}return e}xofInto(e){if(!this.enableXOF)
throw new Error("no XOF after digest()");return this.writeInto(e)}xof(e){return this.xofInto(new Uint8Array(ct(e,"bytes")))}digestInto(e){if(lt(e,this),this.finished)throw new Error("digest() was alre\
ady called");this.enableXOF=!1,this.writeInto(e.length===this.outputLen?e:e.subarray(0,this.outputLen)),this.destroy()}digest(){return ve(this),vn(this)}},En=Ht(kn(t=>new jt(t)),1024,mr,!0);var dr=ArrayBuffer,R=Uint8Array,pt=Uint16Array,yr=Int16Array;var ft=Int32Array,Kt=function(t,e,n){if(R.prototype.slice)return R.prototype.slice.call(t,e,n);(e==null||e<0)&&(e=0),(n==null||n>t.length)&&(n=t.length);var r=new R(n-e);return r.set(t.subarray(e,n)),
r},je=function(t,e,n,r){if(R.prototype.fill)return R.prototype.fill.call(t,e,n,r);for((n==null||n<0)&&(n=0),(r==null||r>t.length)&&(r=t.length);n<r;++n)t[n]=e;return t},br=function(t,e,n,r){if(R.prototype.
copyWithin)return R.prototype.copyWithin.call(t,e,n,r);for((n==null||n<0)&&(n=0),(r==null||r>t.length)&&(r=t.length);n<r;)t[e++]=t[n++]};var gr=["invalid zstd data","window size too large (>2046MB)","invalid block type","FSE accuracy too high","match distance too far back","unexpected EOF"],_=function(t,e,n){var r=new Error(e||gr[t]);if(r.
code=t,Error.captureStackTrace&&Error.captureStackTrace(r,_),!n)throw r;return r},Pn=function(t,e,n){for(var r=0,i=0;r<n;++r)i|=t[e++]<<(r<<3);return i},wr=function(t,e){return(t[e]|t[e+1]<<8|t[e+2]<<
16|t[e+3]<<24)>>>0},xr=function(t,e){var n=t[0]|t[1]<<8|t[2]<<16;if(n==3126568&&t[3]==253){var r=t[4],i=r>>5&1,o=r>>2&1,s=r&3,a=r>>6;r&8&&_(0);var c=6-i,l=s==3?4:s,u=Pn(t,c,l);c+=l;var h=a?1<<a:i,d=Pn(
t,c,h)+(a==1&&256),y=d;if(!i){var g=1<<10+(t[5]>>3);y=g+(g>>3)*(t[5]&7)}y>2145386496&&_(1);var f=new R((e==1?d||y:e?0:y)+12);return f[0]=1,f[4]=4,f[8]=8,{b:c+h,y:0,l:0,d:u,w:e&&e!=1?e:f.subarray(12),e:y,
o:new ft(f.buffer,0,3),u:d,c:o,m:Math.min(131072,y)}}else if((n>>4|t[3]<<20)==25481893)return wr(t,4)+8;_(0)},be=function(t){for(var e=0;1<<e<=t;++e);return e-1},Ke=function(t,e,n){var r=(e<<3)+4,i=(t[e]&
15)+5;i>n&&_(3);for(var o=1<<i,s=o,a=-1,c=-1,l=-1,u=o,h=new dr(512+(o<<2)),d=new yr(h,0,256),y=new pt(h,0,256),g=new pt(h,512,o),f=512+(o<<1),b=new R(h,f,o),E=new R(h,f+o);a<255&&s>0;){var k=be(s+1),S=r>>
3,T=(1<<k+1)-1,w=(t[S]|t[S+1]<<8|t[S+2]<<16)>>(r&7)&T,m=(1<<k)-1,x=T-s-1,v=w&m;if(v<x?(r+=k,w=v):(r+=k+1,w>m&&(w-=x)),d[++a]=--w,w==-1?(s+=w,b[--u]=a):s-=w,!w)do{var I=r>>3;c=(t[I]|t[I+1]<<8)>>(r&7)&3,
r+=2,a+=c}while(c==3)}(a>255||s)&&_(0);for(var O=0,F=(o>>1)+(o>>3)+3,V=o-1,C=0;C<=a;++C){var M=d[C];if(M<1){y[C]=-M;continue}for(l=0;l<M;++l){b[O]=C;do O=O+F&V;while(O>=u)}}for(O&&_(0),l=0;l<o;++l){var P=y[b[l]]++,
N=E[l]=i-be(P);g[l]=(P<<N)-o}return[r+7>>3,{b:i,s:b,n:E,t:g}]},vr=function(t,e){var n=0,r=-1,i=new R(292),o=t[e],s=i.subarray(0,256),a=i.subarray(256,268),c=new pt(i.buffer,268);if(o<128){var l=Ke(t,e+
1,6),u=l[0],h=l[1];e+=o;var d=u<<3,y=t[e];y||_(0);for(var g=0,f=0,b=h.b,E=b,k=(++e<<3)-8+be(y);k-=b,!(k<d);){var S=k>>3;if(g+=(t[S]|t[S+1]<<8)>>(k&7)&(1<<b)-1,s[++r]=h.s[g],k-=E,k<d)break;S=k>>3,f+=(t[S]|
t[S+1]<<8)>>(k&7)&(1<<E)-1,s[++r]=h.s[f],b=h.n[g],g=h.t[g],E=h.n[f],f=h.t[f]}++r>255&&_(0)}else{for(r=o-127;n<r;n+=2){var T=t[++e];s[n]=T>>4,s[n+1]=T&15}++e}var w=0;for(n=0;n<r;++n){var m=s[n];m>11&&_(
0),w+=m&&1<<m-1}var x=be(w)+1,v=1<<x,I=v-w;for(I&I-1&&_(0),s[r++]=be(I)+1,n=0;n<r;++n){var m=s[n];++a[s[n]=m&&x+1-m]}var O=new R(v<<1),F=O.subarray(0,v),V=O.subarray(v);for(c[x]=0,n=x;n>0;--n){var C=c[n];
je(V,n,C,c[n-1]=C+a[n]*(1<<x-n))}for(c[0]!=v&&_(0),n=0;n<r;++n){var M=s[n];if(M){var P=c[M];je(F,n,P,c[M]=P+(1<<x-M))}}return[e,{n:V,b:x,s:F}]},kr=Ke(new R([81,16,99,140,49,198,24,99,12,33,196,24,99,102,
102,134,70,146,4]),0,6)[1],Tr=Ke(new R([33,20,196,24,99,140,33,132,16,66,8,33,132,16,66,8,33,68,68,68,68,68,68,68,68,36,9]),0,6)[1],Sr=Ke(new R([32,132,16,66,102,70,68,68,68,68,36,73,2]),0,5)[1],Mn=function(t,e){
for(var n=t.length,r=new ft(n),i=0;i<n;++i)r[i]=e,e+=1<<t[i];return r},Wt=new R(new ft([0,0,0,0,16843009,50528770,134678020,202050057,269422093]).buffer,0,36),Er=Mn(Wt,0),Yt=new R(new ft([0,0,0,0,0,0,
0,0,16843009,50528770,117769220,185207048,252579084,16]).buffer,0,53),Pr=Mn(Yt,3),De=function(t,e,n){var r=t.length,i=e.length,o=t[r-1],s=(1<<n.b)-1,a=-n.b;o||_(0);for(var c=0,l=n.b,u=(r<<3)-8+be(o)-l,
h=-1;u>a&&h<i;){var d=u>>3,y=(t[d]|t[d+1]<<8|t[d+2]<<16)>>(u&7);c=(c<<l|y)&s,e[++h]=n.s[c],u-=l=n.n[c]}(u!=a||h+1!=i)&&_(0)},Mr=function(t,e,n){var r=6,i=e.length,o=i+3>>2,s=o<<1,a=o+s;De(t.subarray(r,
r+=t[0]|t[1]<<8),e.subarray(0,o),n),De(t.subarray(r,r+=t[2]|t[3]<<8),e.subarray(o,s),n),De(t.subarray(r,r+=t[4]|t[5]<<8),e.subarray(s,a),n),De(t.subarray(r),e.subarray(a),n)},Ar=function(t,e,n){var r,
i=e.b,o=t[i],s=o>>1&3;e.l=o&1;var a=o>>3|t[i+1]<<5|t[i+2]<<13,c=(i+=3)+a;if(s==1)return i>=t.length?void 0:(e.b=i+1,n?(je(n,t[i],e.y,e.y+=a),n):je(new R(a),t[i]));if(!(c>t.length)){if(s==0)return e.b=
c,n?(n.set(t.subarray(i,c),e.y),e.y+=a,n):Kt(t,i,c);if(s==2){var l=t[i],u=l&3,h=l>>2&3,d=l>>4,y=0,g=0;u<2?h&1?d|=t[++i]<<4|(h&2&&t[++i]<<12):d=l>>3:(g=h,h<2?(d|=(t[++i]&63)<<4,y=t[i]>>6|t[++i]<<2):h==
2?(d|=t[++i]<<4|(t[++i]&3)<<12,y=t[i]>>2|t[++i]<<6):(d|=t[++i]<<4|(t[++i]&63)<<12,y=t[i]>>6|t[++i]<<2|t[++i]<<10)),++i;var f=n?n.subarray(e.y,e.y+e.m):new R(e.m),b=f.length-d;if(u==0)f.set(t.subarray(
i,i+=d),b);else if(u==1)je(f,t[i++],b);else{var E=e.h;if(u==2){var k=vr(t,i);y+=i-(i=k[0]),e.h=E=k[1]}else E||_(0);(g?Mr:De)(t.subarray(i,i+=y),f.subarray(b),E)}var S=t[i++];if(S){S==255?S=(t[i++]|t[i++]<<
8)+32512:S>127&&(S=S-128<<8|t[i++]);var T=t[i++];T&3&&_(0);for(var w=[Tr,Sr,kr],m=2;m>-1;--m){var x=T>>(m<<1)+2&3;if(x==1){var v=new R([0,0,t[i++]]);w[m]={s:v.subarray(2,3),n:v.subarray(0,1),t:new pt(
v.buffer,0,1),b:0}}else x==2?(r=Ke(t,i,9-(m&1)),i=r[0],w[m]=r[1]):x==3&&(e.t||_(0),w[m]=e.t[m])}var I=e.t=w,O=I[0],F=I[1],V=I[2],C=t[c-1];C||_(0);var M=(c<<3)-8+be(C)-V.b,P=M>>3,N=0,q=(t[P]|t[P+1]<<8)>>
(M&7)&(1<<V.b)-1;P=(M-=F.b)>>3;var X=(t[P]|t[P+1]<<8)>>(M&7)&(1<<F.b)-1;P=(M-=O.b)>>3;var G=(t[P]|t[P+1]<<8)>>(M&7)&(1<<O.b)-1;for(++S;--S;){var ne=V.s[q],se=V.n[q],re=O.s[G],ae=O.n[G],ce=F.s[X],we=F.
n[X];P=(M-=ce)>>3;var W=1<<ce,le=W+((t[P]|t[P+1]<<8|t[P+2]<<16|t[P+3]<<24)>>>(M&7)&W-1);P=(M-=Yt[re])>>3;var Re=Pr[re]+((t[P]|t[P+1]<<8|t[P+2]<<16)>>(M&7)&(1<<Yt[re])-1);P=(M-=Wt[ne])>>3;var ze=Er[ne]+
((t[P]|t[P+1]<<8|t[P+2]<<16)>>(M&7)&(1<<Wt[ne])-1);if(P=(M-=se)>>3,q=V.t[q]+((t[P]|t[P+1]<<8)>>(M&7)&(1<<se)-1),P=(M-=ae)>>3,G=O.t[G]+((t[P]|t[P+1]<<8)>>(M&7)&(1<<ae)-1),P=(M-=we)>>3,X=F.t[X]+((t[P]|t[P+
1]<<8)>>(M&7)&(1<<we)-1),le>3)e.o[2]=e.o[1],e.o[1]=e.o[0],e.o[0]=le-=3;else{var Qe=le-(ze!=0);Qe?(le=Qe==3?e.o[0]-1:e.o[Qe],Qe>1&&(e.o[2]=e.o[1]),e.o[1]=e.o[0],e.o[0]=le):le=e.o[0]}for(var m=0;m<ze;++m)
f[N+m]=f[b+m];N+=ze,b+=ze;var Oe=N-le;if(Oe<0){var _e=-Oe,Kn=e.e+Oe;_e>Re&&(_e=Re);for(var m=0;m<_e;++m)f[N+m]=e.w[Kn+m];N+=_e,Re-=_e,Oe=0}for(var m=0;m<Re;++m)f[N+m]=f[Oe+m];N+=Re}if(N!=b)for(;b<f.length;)
f[N++]=f[b++];else N=f.length;n?e.y+=N:f=Kt(f,0,N)}else if(n){if(e.y+=d,b)for(var m=0;m<d;++m)f[m]=f[b+m]}else b&&(f=Kt(f,b));return e.b=c,f}_(2)}},Rr=function(t,e){if(t.length==1)return t[0];for(var n=new R(
e),r=0,i=0;r<t.length;++r){var o=t[r];n.set(o,i),i+=o.length}return n};function An(t,e){for(var n=[],r=+!e,i=0,o=0;t.length;){var s=xr(t,r||e);if(typeof s=="object"){for(r?(e=null,s.w.length==s.u&&(n.
push(e=s.w),o+=s.u)):(n.push(e),s.e=0);!s.l;){var a=Ar(t,s,e);a||_(5),e?s.e=s.y:(n.push(a),o+=a.length,br(s.w,0,a.length),s.w.set(a,s.w.length-a.length))}i=s.b+s.c*4}else i=s;t=t.subarray(i)}return Rr(
n,o)}var Qt="HERONRY",mt=24,Or=256<<20,zt=()=>new A("bad_replay","the file is cut short or damaged"),On=t=>new DataView(t.buffer,t.byteOffset,t.length);function*_r(t){for(let e=t.subarray(Qt.length);e.length>=
mt;){let n=On(e),[r,i]=[n.getUint32(0,!0),n.getUint32(4,!0)],o=e.subarray(mt,mt+r),s=En.create({dkLen:8}).update(e.subarray(0,16)).update(o).digest();if(i>Math.min(Or,65536+256*r)||s.some((a,c)=>a!==e[16+
c]))return;yield{firstTick:Number(n.getBigUint64(8,!0)),length:i,data:o},e=e.subarray(mt+r)}}var Rn=({data:t,length:e})=>t.length===e?t:An(t,new Uint8Array(e)),We=class t extends at{header;damage=null;firstTick;lastTick;position;chunks;codec;topics;reading=null;static async fetch(e,n){
let r=await ue(`${e.replace(/\/+$/,"")}/replays/${encodeURIComponent(n)}`);return new t(new Uint8Array(await r.arrayBuffer()))}constructor(e){super();let n=new TextDecoder;if(n.decode(e.subarray(0,Qt.
length))!==Qt)throw new A("bad_replay","not a replay file of a version that this package reads");let[r,...i]=_r(e);if(!r)throw zt();let{layout:o,segments:s,first_tick:a,last_tick:c}=this.header=JSON.parse(
n.decode(Rn(r))),l=s.findIndex((u,h)=>i[h]?.firstTick!==u);if(this.chunks=i.slice(0,l<0?s.length:l),this.chunks.length===0)throw zt();l>=0&&(this.damage=zt()),this.position=this.firstTick=a,this.lastTick=
kt((s[l]??1/0)-1,a,c),[this.codec,this.topics]=[new rt(o.motion),new fe(o.messages)],[this.view.types,this.view.tickRate]=[new fe(o.types),o.motion.tick_rate],this.view.drawing=()=>({tick:this.position,
gap:1,blend:1}),this.seek(a)}get isOver(){return this.position>=this.lastTick}advance(e){this.go(this.position+Math.max(0,e)*this.tickRate,!0)}seek(e){this.reading=null,this.view.clear(),this.go(e,!1)}go(e,n){
this.position=kt(e||0,this.firstTick,this.lastTick);let r=this.view.tick=Math.ceil(this.position),i=this.reading?.index??Math.max(0,this.chunks.findLastIndex(o=>o.firstTick<=this.position));for(let o;o=
this.chunks[i];i++){this.reading?.index!==i&&(this.reading={index:i,rest:Rn(o),isAtKeyframe:!0});let s=this.chunks[i+1]?.firstTick??1/0;for(;this.step(this.reading,o.firstTick,Math.min(r,s-1),n););if(r<
s)break}this.announceChanges()}step(e,n,r,i){if(e.rest.length<4)return!1;let o=4+On(e.rest).getUint32(0,!0),s=new Ge(e.rest.subarray(4,o)),a=n+s.number(4);if(a>r)return!1;for(let c=s.number(0);c>0;c--){
let[l,u,h]=[this.topics.at(s.get(8)),s.number(0)-1,s.bytes()];i&&this.emit(`message ${l.name}`,l.decode(h),u<0?null:u)}return e.isAtKeyframe&&this.view.beginAgain(),this.view.apply(s,this.codec,a,K,{tick:a-
1,gap:1,blend:1}),e.isAtKeyframe&&this.view.dropStale(),[e.rest,e.isAtKeyframe]=[e.rest.subarray(o),!1],!0}};var j=(t,...e)=>p("section.card",null,p("h2",null,t),e);function z(t,e,n){if(e.length===0)return p("p.dim",null,n);let r=(o,s,a)=>p(o,{class:t[a]?.startsWith(">")&&"number"},s),i=p("thead",null,p("tr",
null,t.map((o,s)=>r("th",o.replace(">",""),s))));return p("div.table",null,p("table",null,i,p("tbody",null,e.map(o=>p("tr",null,o.map((s,a)=>r("td",s,a)))))))}var Ye=(t,e)=>p("progress",{value:t,max:e||
1}),ee=t=>new Date(t).toLocaleString(void 0,{dateStyle:"medium",timeStyle:"short"}),Pe=({stages:t})=>t.reduce((e,n)=>e+n.p50_ms,0),dt=({stages:t})=>t.toSorted((e,n)=>n.p50_ms-e.p50_ms)[0]?.stage??"";function te(t){
t instanceof A&&t.reason==="unauthorized"?location.reload():Xe(t)}function ge(t,e){let n=async()=>{let r=document.hidden?500:await e().catch(i=>(te(i),2e3));setTimeout(()=>t.isConnected&&void n(),r)};
n()}var qt=100,Ee=class t{search=p("input",{type:"search",placeholder:"Search ids, names and values","aria-label":"Search",oninput:()=>this.draw()});list=p("div.tree");element=j("State",this.search,this.
list);unfolded=new Set;roots=[];update(e,n){let r=({id:i,position:o,components:s})=>[`#${i}`,{...s,...o?{position:o}:{}}];this.roots=[...Object.entries(e),...n.toSorted((i,o)=>i.id-o.id).map(r)],this.
draw()}draw(){let e=this.search.value.toLowerCase().split(" ").filter(Boolean),n=i=>(o=>e.every(s=>o.includes(s)))(t.spell(i).toLowerCase()),r=e.length>0?this.roots.filter(n):this.roots;L(this.list,r.
length>0?this.branches("",r):p("p.dim",null,"Nothing matches."))}static spell(e){return JSON.stringify(e,(r,i)=>typeof i=="number"?Math.round(i*1e3)/1e3:typeof i=="bigint"?String(i):i instanceof Map?[
...i]:i)??""}branches(e,n){let r=([i,o])=>{let[s,a]=[`${e}/${i}`,[p("b",null,i)," ",p("span.dim",null,t.spell(o).slice(0,200))]];if(typeof o!="object"||o===null)return p("p",null,a);let c=u=>{u.preventDefault(),
this.unfolded.delete(s)||this.unfolded.add(s),this.draw()},l=this.unfolded.has(s);return p("details",{open:l},p("summary",{onclick:c},a),l&&this.branches(s,Object.entries(o instanceof Map?[...o]:o)))};
return[n.slice(0,qt).map(r),n.length>qt&&p("p.dim",null,`and ${n.length-qt} more; search to find one`)]}};var U={text:"#e9eef2",dim:"#8fa1ad",grid:"#17232b",floor:"#14222a",wall:"#3a4f5c",accent:"#5ad1c0",gold:"#f2c14e",bad:"#ff7a70"},_n=t=>`hsl(${(t*137.5+20)%360} 62% 64%)`,Q=(t,[e,n,r])=>[e,t==="2d"?n:-r];
function yt(t,{position:e,rotation:[,n,r,i]}){return{at:Q(t,e),angle:t==="2d"?2*Math.atan2(r,i):2*Math.atan2(n,i)+Math.PI/2}}var Xt=(t,e)=>Math.hypot(t[0]-e[0],t[1]-e[1]);function In(t,e,n){let r=({at:i})=>Xt(
i,t);return n.filter(i=>r(i)<e).sort((i,o)=>r(i)-r(o))[0]}var Me=class{constructor(e){this.canvas=e;this.pen=e.getContext("2d")}canvas;scale=1;centre=[0,0];pen;animate(e){let n=performance.now(),r=i=>{
this.canvas.isConnected&&(requestAnimationFrame(r),e(Math.max(0,i-n)/1e3),n=i)};requestAnimationFrame(r)}begin(e,n,r=n){let{canvas:i,canvas:{clientWidth:o,clientHeight:s}}=this;[i.width,i.height]=[o*devicePixelRatio,
s*devicePixelRatio],this.pen.scale(devicePixelRatio,devicePixelRatio),[this.centre,this.scale]=[e,Math.min(o/n,s/r)||1];let[[a,c],[l,u],h]=[this.toRoom([0,0]),this.toRoom([o,s]),4**Math.ceil(Math.log2(
28/this.scale)/2)];for(let d=Math.ceil(a/h);d*h<l;d++)this.line([d*h,c],[d*h,u],U.grid);for(let d=Math.ceil(u/h);d*h<c;d++)this.line([a,d*h],[l,d*h],U.grid)}toRoom([e,n]){return[this.centre[0]+(e-this.
canvas.clientWidth/2)/this.scale,this.centre[1]-(n-this.canvas.clientHeight/2)/this.scale]}toScreen([e,n]){let[r,i]=[this.canvas.width/devicePixelRatio,this.canvas.height/devicePixelRatio];return[r/2+
(e-this.centre[0])*this.scale,i/2-(n-this.centre[1])*this.scale]}paint(e,n,r){let{pen:i}=this;i.beginPath(),r(i),i.fillStyle=i.strokeStyle=e,i.lineWidth=n??1,n?i.stroke():i.fill()}line(e,n,r,i=1){this.
paint(r,i,o=>[e,n].forEach(s=>o.lineTo(...this.toScreen(s))))}disc(e,n,r,i){this.paint(r,i,o=>o.arc(...this.toScreen(e),Math.max(1.5,n*this.scale),0,2*Math.PI))}polygon({at:[e,n],angle:r},i,o){let[s,a]=[
Math.cos(r),Math.sin(r)];this.paint(o,void 0,c=>i.forEach(([l,u])=>c.lineTo(...this.toScreen([e+l*s-u*a,n+l*a+u*s]))))}box(e,n,r,i){let[o,s]=[n/2,r/2];this.polygon(e,[[o,s],[-o,s],[-o,-s],[o,-s]],i)}arrow(e,n,r){
this.polygon(e,[[n,0],[-.8*n,.7*n],[-.4*n,0],[-.8*n,-.7*n]],r)}label(e,[n,r],i=0,o=U.text,s=12){Object.assign(this.pen,{font:`500 ${s}px system-ui, sans-serif`,textAlign:"center",textBaseline:i?"botto\
m":"middle",fillStyle:o}),this.pen.fillText(e,...this.toScreen([n,r+i]),220)}};function Gt(t,e,n,r=1/0){let{box:i=[0,0,0],ball:o,cylinder:s,capsule:a}=e,[c,l]=t==="2d"?i:[i[2],i[0]];return{...n,length:c,width:l,radius:o??(s??a)?.radius??0,isFloor:t==="3d"&&r+i[1]/2<=.01}}async function bt(t){
let e=await qe(`/schema/${encodeURIComponent(t)}/maps`),n=new Map(Object.entries(e));return(r,i)=>(n.get(i)?.solid??[]).map(({shape:o,at:s,turn:a})=>{let c=r==="2d"?a[2]:a[1]+90;return Gt(r,o,{at:Q(r,
s),angle:c*Math.PI/180},s[1])})}function Jt(t,e,n=e.isFloor?U.floor:U.wall){e.radius>0?t.disc(e.at,e.radius,n):t.box(e,e.length,e.width,n)}function Nn(t,e){return t.entities.flatMap(({id:n,pose:r,isBody:i,owner:o,components:s})=>r?{id:n,...yt(e,r),seat:i?o:null,components:s}:[])}var Ae=class{box=[1/0,-1/0,1/0,-1/0];frame(e,n,r){let[i,o,s,
a]=this.box;for(let{at:[l,u]}of[...r,...n.filter(({seat:h})=>r.length===0||h!==null)])[i,o,s,a]=[Math.min(i,l),Math.max(o,l),Math.min(s,u),Math.max(a,u)];this.box=[i,o,s,a];let c=i>o?[0,0]:[(i+o)/2,(s+
a)/2];e.begin(c,Math.max(6,o-i)*1.15,Math.max(6,a-s)*1.15)}};function gt(t,e,n,r,i,o){let s=Math.min(14,Math.max(4,.55*t.scale))/t.scale;r.forEach(c=>Jt(t,c));let a=n.filter(c=>c.seat!==null);for(let c of n.
filter(({seat:l})=>l===null))"Obstacle"in c.components?Jt(t,Gt(e,c.components.Obstacle,c),U.dim):t.box(c,s*1.2,s*1.2,U.dim);for(let c of a)t.arrow(c,s,_n(c.seat??0));for(let{at:c,seat:l}of a)l===o&&t.
disc(c,s*1.6,U.text,1.5),(l===o||a.length<=24)&&t.label(i.get(l??0)?.slice(0,20)??"",c,s*1.8)}var Ln=[1,2,4,.25];function Un(){let t=p("div.stack");return ge(t,async()=>{let e=(await H("replays")).map(n=>[p("a",{href:`#/replay/${pe(n.id)}`},`${n.game} / ${n.room}`),n.is_running?`${n.kind}, run\
ning`:n.kind,ee(n.saved_at*1e3),Ne(n.seconds),Ie(n.bytes)]);return L(t,j("Replays",z(["Room","Kind","Saved",">Length",">Size"],e,"Nothing has been recorded."))),2e3}),t}async function Cn(t){let e=`/ad\
min/api/replays/${pe(t)}`,n=new We(new Uint8Array(await(await ue(e)).arrayBuffer())),{game:r,room:i,kind:o,layout:{motion:{space:s}}}=n.header,a=await bt(r).catch(()=>()=>[]),[c,l,u]=[!1,1,0],[h,d,y]=[
new Me(p("canvas.map",{"aria-label":"Map of the replay"})),new Ae,new Ee],[g,f]=[p("div.row.tight"),p("span.meters")],b=()=>{c=!0,n.seek(E.valueAsNumber)},E=p("input.grow",{type:"range",min:n.firstTick,
max:n.lastTick,value:n.firstTick,"aria-label":"Position",oninput:b}),k=()=>{c=!c&&!n.isOver,n.isOver&&n.seek(n.firstTick)};return h.animate(S=>{c||(n.advance(Math.min(S,.25)*l),E.valueAsNumber=n.viewTick);
let[T,w]=[Nn(n,s),a(s,n.resources.CurrentMap)];d.frame(h,T,w),gt(h,s,T,w,new Map(n.roster.map(({seat:x,name:v})=>[x,v])),null);let m=x=>Ne((x-n.firstTick)/n.tickRate);L(f,`${m(n.viewTick)} / ${m(n.lastTick)}\
 \xB7 tick ${Math.floor(n.viewTick)}`),L(g,B(c||n.isOver?"Play":"Pause",k,".primary"),B(`${l}\xD7`,()=>l=Ln[Ln.indexOf(l)+1]??1)),!(performance.now()-u<250)&&(u=performance.now(),y.update(n.resources,
n.entities.map(({id:x,components:v,pose:I})=>({id:x,components:v,position:I?.position}))))}),p("div.stack",null,p("div.row",null,p("h1",null,`${r} / ${i}, ${o}`),p("a.button.push",{href:e,download:`${n.
header.id}.replay`},"Download")),n.damage&&p("p.bad",null,"The file is damaged, and plays up to the damage."),p("div.columns",null,p("section.card",null,h.canvas,p("div.row",null,g,E,f)),y.element))}function $n({game:t,name:e}){let n=(s,a)=>H(s,{game:t,room:e,...a}),r=(s,a,c)=>{s.then(async l=>l&&(await a(l),Xe(c))).catch(te)},i={reason:["Reason, which they are shown","by an operator"]},o=s=>n("r\
estore",{save:s}).catch(async a=>{if(!(a instanceof A&&a.reason==="characters_changed")||!await he("Items could double","Restore anyway",{},`Characters have changed since that save: ${String(a.detail)}`))
throw a;return n("restore",{save:s,force:!0})});return{kick:({seat:s,name:a})=>r(he(`Kick ${a}?`,"Kick",i),c=>n("kick",{seat:s,...c}),`${a} is kicked.`),ban:({player:s,name:a})=>r(he(`Ban ${a} from ${t}\
?`,"Ban",{for:["For, such as 30m or 7d","1h"],...i}),c=>H("players/ban",{game:t,player:s,...c}),`${a} is banned.`),notice:()=>r(he("Tell everyone in the room","Send",{text:["Notice",""]}),s=>n("notice",
s),"The notice is sent."),close:()=>r(he(`Close ${e}?`,"Close",i,"Every player is removed."),s=>n("close",s),"The room is closed."),wake:()=>r(Promise.resolve({}),()=>n("wake",{}),"The room is awake."),
restore:s=>r(he(`Restore save ${s.number}?`,"Restore",{},`The room goes back to ${ee(s.saved_at_ms)}.`),()=>o(s.number),"The room is restored.")}}var Ir=10,wt=class{canvas=p("canvas.map",{"aria-label":"Map of the room"});chosen=null;detail=null;figures=[];before=new Map;times=[0,0];maps=()=>[];constructor(e,n){let[r,i]=[new Me(this.canvas),new Ae];
bt(e).then(o=>this.maps=o,te),r.animate(()=>this.detail&&this.draw(r,i,this.detail)),this.canvas.onclick=({offsetX:o,offsetY:s})=>{let a=this.moving().filter(c=>c.seat!==null);this.chosen=In(r.toRoom(
[o,s]),24/r.scale,a)?.seat??null,n()}}update(e){this.before=new Map(this.moving().map(({id:n,at:r})=>[n,r])),this.figures=e.entities.flatMap(({id:n,position:r,rotation:i,components:o})=>{let s=o.Ownership;
return r&&i?{id:n,components:o,seat:s?.body?s.seat:null,...yt(e.space,{position:r,rotation:i})}:[]}),[this.detail,this.times]=[e,[this.times[1]??0,performance.now()]]}moving(){let[e=0,n=0]=this.times,
r=Math.min(1,(performance.now()-n)/(n-e));return this.figures.map(i=>{let[o,[s,a]]=[this.before.get(i.id),i.at];return o&&Xt(o,i.at)<Ir?{...i,at:[o[0]+(s-o[0])*r,o[1]+(a-o[1])*r]}:i})}draw(e,n,{space:r,
resources:i,links:o,view_radius:s,shots:a,tick_rate:c}){let[l,u]=[this.moving(),this.maps(r,i.CurrentMap)];n.frame(e,l,u),gt(e,r,l,u,new Map(o.map(({seat:g,name:f})=>[g,f])),this.chosen);let h=o.find(
({seat:g})=>g===this.chosen)?.viewpoint;h&&s&&(e.disc(Q(r,h),s,`${U.accent}18`),e.disc(Q(r,h),s,U.accent,1.5));let d=a.filter(({seat:g})=>this.chosen===null||g===this.chosen),y=d.find(({hit:g})=>g)?.hit;
for(let{from:g,to:f,hit:b,ticks_back:E}of d)e.line(Q(r,g),Q(r,f),`${b?U.bad:U.gold}${this.chosen===null?"55":"dd"}`,1.5),!(!b||this.chosen===null)&&(e.disc(Q(r,b[1]),.5,U.bad,1.5),b===y&&e.label(`${Math.
round(E*1e3/c)} ms back`,Q(r,b[1]),-1.6,U.bad))}};var Zt=100;function Nr(t){let e=Pe(t)/t.step_ms;return p("p",{class:e>.5?"bad":"dim"},`A tick takes ${Pe(t).toFixed(2)} ms of its ${t.step_ms.toFixed(0)} ms step (${(e*100).toFixed(1)}%). The slowest \
stage is ${dt(t)}. `,`${t.skipped_ticks} ticks skipped, ${t.entity_count} entities.`)}function Lr({stages:t}){let e=Math.max(...t.map(r=>r.p50_ms)),n=t.map(({stage:r,p50_ms:i,p95_ms:o,max_ms:s})=>[r,Ye(
i,e),...[i,o,s].map(a=>a.toFixed(2))]);return z(["Stage","",">Median",">p95",">Most"],n,"It has not ticked yet.")}function Ur({bytes_per_s:t}){let e=Object.entries(t??{}).sort((n,r)=>r[1]-n[1]);return z(
["Part","",">To all players"],e.map(([n,r])=>[n,Ye(r,e[0]?.[1]??0),`${Ie(r)}/s`]),t?"Nothing is being sent.":"Measuring\u2026")}function Cr({events:t,world_tick:e,tick_rate:n}){let r=t.map(({tick:i,seat:o,
kind:s,detail:a})=>[Ne((e-i)/n),o,p("span",{class:s==="refused"&&"bad"},s),p("p.wraps",null,a)]);return z([">Ago",">Seat","Event","Detail"],r,"Nothing has happened yet.")}function Fn(t){let[e,n]=[$n(t),
new Ee],r=()=>p("div"),[i,o,s,a,c,l,u]=[r(),p("div.row.push"),r(),r(),r(),r(),r()],h=null,d=p("input",{type:"search",placeholder:"Find a player","aria-label":"Find a player",oninput:()=>g()}),y=new wt(
t.game,()=>g());function g(){let k=(h?.links??[]).filter(({name:T,player:w})=>`${T} ${w}`.toLowerCase().includes(d.value.toLowerCase())),S=k.slice(0,Zt).map(T=>{let{seat:w,name:m,round_trip_ms:x,loss:v,
player:I}=T;return[w,[B(m||"no name",()=>(y.chosen=y.chosen===w?null:w,g()),w===y.chosen?".link.own":".link"),T.class!=="person"&&p("span.dim",null,` ${T.class}`)],x===null?p("span.bad",null,"away"):`${x}\
 ms`,v===null?"":`${(v*100).toFixed(1)}%`,p("div.row.end.tight",null,B("Kick",()=>e.kick(T),".small"),I&&B("Ban",()=>e.ban(T),".small"))]});L(c,z([">Seat","Name",">Round trip",">Loss",""],S,"Nobody."),
k.length>Zt&&p("p.dim",null,`and ${k.length-Zt} more`))}let f=p("p.dim",null,"Choose a player, here or in the list, to see their view radius and where their shots found a target after rewinding."),b=p(
"div.columns",null,p("div.stack",null,j("Map",y.canvas,f),j("Players",d,c),n.element),p("div.stack",null,j("Time by stage, ms",s),j("Bandwidth",a),j("Last events",l))),E=p("div.stack",null,p("div.row",
null,p("h1",null,`${t.game} / ${t.name}`),o),i,b,j("Saves",u));return ge(E,async()=>(h=await H(`rooms/${pe(t.game,t.name)}`).catch(k=>{if(k instanceof A&&k.reason==="no_such_room")return null;throw k}),
b.hidden=!h,L(i,h?Nr(h):p("p.dim",null,"This room is not awake.")),L(o,h?[B("Notice",e.notice),B("Close",e.close)]:B("Wake",e.wake)),h?(y.update(h),n.update(h.resources,h.entities),L(s,Lr(h)),L(a,Ur(h)),
L(l,Cr(h)),g(),Math.min(1e3,250+h.entity_count)):1e3)),ge(E,async()=>{let S=(await H("saves",{game:t.game,room:t.name}).catch(()=>[])).map(T=>[T.number,T.kind,ee(T.saved_at_ms),Ie(T.bytes),p("div.row.\
end",null,B("Restore",()=>e.restore(T),".small"))]);return L(u,z([">Save","Kind","Made",">Size",""],S,"There is none to restore.")),3e3}),E}var en=200,Vn=({game:t,name:e})=>p("a",{href:`#/room/${pe(t,e)}`},`${t} / ${e}`),tn=t=>Pe(t)/t.step_ms,Bn=t=>Object.keys(t.players).length;function Hn(){let t=p("div.stack");return ge(t,async()=>{let[
e,n]=await Promise.all([H("rooms"),H("asleep").catch(()=>null)]),r=a=>Math.floor(tn(a)*4),i=e.sort((a,c)=>r(c)-r(a)).slice(0,en).map(a=>[Vn(a),`${Bn(a)} of ${a.seats}`,Pe(a).toFixed(2),Ye(tn(a),1),dt(
a),p("span",{class:a.skipped_ticks>0&&"bad"},a.skipped_ticks)]),o={"rooms awake":e.length,players:e.reduce((a,c)=>a+Bn(c),0),"over half their step":e.filter(a=>tn(a)>.5).length},s=(n??[]).map(a=>[Vn(a),
ee(a.slept_at_ms),a.wakes_at_ms===null?"when joined":ee(a.wakes_at_ms)]);return L(t,p("div.figures",null,Object.entries(o).map(([a,c])=>p("div.card",null,p("strong",null,c),p("span.dim",null,a)))),j("\
Awake",z(["Room",">Players",">Tick, ms","Share of step","Slowest stage",">Skipped"],i,"No room is awake."),e.length>en&&p("p.dim",null,`and ${e.length-en} more, which \`heronry rooms\` lists`)),j("Asl\
eep",z(["Room","Since","Wakes"],s,n?"No room is asleep.":"The store does not answer."))),1e3}),t}var Dn=(t="")=>ue("/admin/sign-in",{secret:t});function $r(t){let e=p("p.bad",{role:"alert"},t),n=r=>L(e,r.reason==="unauthorized"?"That is not the token.":r.message);document.body.replaceChildren(p("\
header",null,vt("/")),p("main.slim",null,xt(".card.stack",({secret:r})=>{Dn(r).then(jn,n)},p("h1",null,"Sign in"),p("label",null,"Admin token",p("input",{name:"secret",type:"password",required:!0,autofocus:!0})),
p("p.dim",null,"It is in the file admin-token in the server\u2019s data folder."),e,p("button.primary",null,"Sign in"))))}function jn(){let t=p("main"),e=B("Sign out",()=>{H("sign-out",{}).then(()=>location.
reload(),te)},".push");document.body.replaceChildren(p("header",null,vt("/"),p("a",{href:"#/"},"Rooms"),p("a",{href:"#/replays"},"Replays"),e),t);let n=async()=>{let{hash:r}=location,[,i,o="",s=""]=r.
split("/").map(decodeURIComponent);t.replaceChildren();let a=i==="room"?Fn({game:o,name:s}):i==="replay"?await Cn(o):i==="replays"?Un():Hn();location.hash===r&&t.replaceChildren(a)};window.onhashchange=
()=>{n().catch(te)},n().catch(te)}async function Fr(){let t=/^#(\w+)$/.exec(location.hash)?.[1];t&&(history.replaceState(null,"","/admin"),await Dn(t).catch(()=>{})),await H("rooms").then(jn,e=>{$r(e.
reason!=="unauthorized"?e.message:t?"That link has been used. Sign in with the token.":"")})}Fr();
