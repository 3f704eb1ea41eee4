//! Facts of single releases: the versions of Calico 2's programs, and the checksums of the CRD files.

use crate::value::Version;

const fn v(major: u16, minor: u16, patch: u16) -> Version {
    Version::new(major, minor, patch)
}

/// A Calico 2 release, then its node, CNI plugin, calicoctl and controller, from `_data/versions.yml` at v2.6.12.
const PROGRAMS: &[(Version, [Version; 4])] = &[
    (v(2, 1, 0), [v(1, 1, 0), v(1, 6, 0), v(1, 1, 0), v(0, 5, 2)]),
    (v(2, 1, 1), [v(1, 1, 0), v(1, 6, 1), v(1, 1, 0), v(0, 5, 4)]),
    (v(2, 1, 2), [v(1, 1, 0), v(1, 6, 1), v(1, 1, 0), v(0, 5, 4)]),
    (v(2, 1, 3), [v(1, 1, 1), v(1, 6, 1), v(1, 1, 1), v(0, 5, 4)]),
    (v(2, 1, 4), [v(1, 1, 3), v(1, 7, 0), v(1, 1, 3), v(0, 5, 4)]),
    (v(2, 1, 5), [v(1, 1, 3), v(1, 8, 0), v(1, 1, 3), v(0, 5, 4)]),
    (v(2, 2, 0), [v(1, 2, 0), v(1, 8, 3), v(1, 2, 0), v(0, 6, 0)]),
    (v(2, 2, 1), [v(1, 2, 1), v(1, 8, 3), v(1, 2, 1), v(0, 6, 0)]),
    (v(2, 3, 0), [v(1, 3, 0), v(1, 9, 1), v(1, 3, 0), v(0, 6, 0)]),
    (v(2, 4, 0), [v(2, 4, 0), v(1, 10, 0), v(1, 4, 0), v(0, 7, 0)]),
    (v(2, 4, 1), [v(2, 4, 1), v(1, 10, 0), v(1, 4, 0), v(0, 7, 0)]),
    (v(2, 5, 0), [v(2, 5, 0), v(1, 10, 0), v(1, 5, 0), v(0, 7, 0)]),
    (v(2, 5, 1), [v(2, 5, 1), v(1, 10, 0), v(1, 5, 0), v(0, 7, 0)]),
    (v(2, 6, 0), [v(2, 6, 0), v(1, 11, 0), v(1, 6, 1), v(1, 0, 0)]),
    (v(2, 6, 1), [v(2, 6, 1), v(1, 11, 0), v(1, 6, 1), v(1, 0, 0)]),
    (v(2, 6, 2), [v(2, 6, 1), v(1, 11, 0), v(1, 6, 1), v(1, 0, 0)]),
    (v(2, 6, 3), [v(2, 6, 3), v(1, 11, 1), v(1, 6, 2), v(1, 0, 1)]),
    (v(2, 6, 4), [v(2, 6, 4), v(1, 11, 2), v(1, 6, 3), v(1, 0, 2)]),
    (v(2, 6, 5), [v(2, 6, 5), v(1, 11, 2), v(1, 6, 3), v(1, 0, 2)]),
    (v(2, 6, 6), [v(2, 6, 6), v(1, 11, 2), v(1, 6, 3), v(1, 0, 3)]),
    (v(2, 6, 7), [v(2, 6, 7), v(1, 11, 2), v(1, 6, 3), v(1, 0, 3)]),
    (v(2, 6, 8), [v(2, 6, 8), v(1, 11, 4), v(1, 6, 3), v(1, 0, 3)]),
    (v(2, 6, 9), [v(2, 6, 9), v(1, 11, 5), v(1, 6, 4), v(1, 0, 4)]),
    (v(2, 6, 10), [v(2, 6, 10), v(1, 11, 6), v(1, 6, 4), v(1, 0, 4)]),
    (v(2, 6, 11), [v(2, 6, 11), v(1, 11, 7), v(1, 6, 4), v(1, 0, 4)]),
    (v(2, 6, 12), [v(2, 6, 12), v(1, 11, 8), v(1, 6, 5), v(1, 0, 5)]),
];

/// The last of some releases in a row, and the SHA-256 of `manifests/crds.yaml` at each of their tags.
const CRDS: &[(Version, &str)] = &[
    (v(3, 24, 1), "d3fb820a1c8bf7615b353577aef83405734ff82f8ba96925881887b277111ca7"),
    (v(3, 24, 6), "a71775d339ef1accde372b37a275a777b603b8bdb0a36f149137da8cbf46e79a"),
    (v(3, 25, 2), "a8cc7379ac7bc00809dd6fa6f47551f532793e11d49438df3d6ea4036e33157b"),
    (v(3, 26, 5), "8d1c95bb0460c8b2748eb3b3a0466a9562ebeaba193934b62cd37f0588dfb9be"),
    (v(3, 27, 0), "8856419e91475d522d1529da0a83135c2588ebff53089ff3697a13df9d8bc80f"),
    (v(3, 27, 5), "5f5088acef607e328d5b39c99b4da63510550cb50316ff4d4fcbdf47a5ddf88d"),
    (v(3, 28, 2), "f09dbaf5b25419659af654f3b50edb3a2b1ebcfeab80b0e56f7fbc79721e8ec3"),
    (v(3, 28, 5), "541635bf3e0cd409ff2f5b9b78363ac8901da4565fffaeb4c1507e19461bf4c7"),
    (v(3, 29, 0), "ed35a2bd383674f4d61b013f2588be1ee08b5e7a26eb3208ba6a5565ebf0175c"),
    (v(3, 29, 1), "aaa336bf0ef87495eccecae7eb65acaf59508a7f0a44dbeec933e05d73bbe0a0"),
    (v(3, 29, 7), "1620ee6f539de44bbb3ec4aa3c2687b5023d4ee30795b30663ab3423b0c5f5d5"),
    (v(3, 30, 0), "ee795478b6ab659ee172de74e1cf974871b37f10290dfc75f4d5eae887ba4ce0"),
    (v(3, 30, 1), "af066bd48e68c391dec3645b94d11a1ca513398ee6c56b5a67f0eb13f13fe21e"),
    (v(3, 30, 2), "57ccedd965f3dcbfd2a38a53b6b9e84e07232205fb83d23ed2afcee94590eed2"),
    (v(3, 30, 3), "f813232c182229da17658f59db511acb3997e51973eeb293b57ac0dbb5ccf791"),
    (v(3, 30, 4), "be1d346a966a0be79cad7c9856ee5fc0eef8d88b70eba8d4d0bc4be057138bd3"),
    (v(3, 30, 5), "68bbe7f44693374f1379aa3fa55f254e9a689d070c26d0de26b2c9fb8d1166ab"),
    (v(3, 30, 7), "b0eb83f6d70afac27e8830f22642cd12b0692e4d1a1b5060caa9231a951e736a"),
    (v(3, 31, 0), "1c55e1979a6d8dcb8fcb0dd1b4ebd88c6f59be197b4fe683678e1e184ac5b1f8"),
    (v(3, 31, 3), "476bc19de0408520d6aee0790d51d5a0f31f56ced5c45386779c302717b3493d"),
    (v(3, 31, 4), "93422c69713a91fd2bbaeb6f33003e1957cb4a95522b26b9d19dd1d6ed897c5e"),
    (v(3, 31, 7), "1d6d5e523f92ee1e8227a48c016229c668f94035431b82f19139affeb45dbeff"),
    (v(3, 32, 0), "fb8d0260ab2429cb836229c7a4f52992631df75e080c314b7d8f0d1f5be3e64f"),
    (v(3, 32, 1), "ec6d7ac63999ff5df68aa02dcb37063496306de16df04f5f26a4588819e707ec"),
];

pub(crate) fn programs(release: Version) -> Option<[Version; 4]> {
    PROGRAMS.iter().find(|(known, _)| *known == release).map(|(_, programs)| *programs)
}

/// The release itself, or else the newest of its line whose CRD file is known, with that file's digest.
pub(super) fn crds(release: Version) -> Option<(Version, &'static str)> {
    let mut of_line = CRDS.iter().copied().filter(|(last, _)| last.line() == release.line());
    let own = of_line.clone().find(|(last, _)| release <= *last);
    own.map(|(_, digest)| (release, digest)).or_else(|| of_line.next_back())
}
