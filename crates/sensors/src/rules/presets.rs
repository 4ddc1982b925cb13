//! The events and properties whose names start with `$`.
//!
//! No list is published. These are the names, and the types of the values, in the sources of the
//! official SDKs for Android, iOS, HarmonyOS, the web, mini programs and Java, with their plugins,
//! and the few that the server derives from an address or a user agent.

use super::PropertyType;

const STRINGS: &str = "\
    ad_app_match_type ad_deeplink_channel_info ad_device_info ad_dynamic_slink_channel_name \
    ad_dynamic_slink_channel_type ad_dynamic_slink_data ad_dynamic_slink_msg ad_dynamic_slink_short_url \
    ad_dynamic_slink_source ad_landing_page_url ad_slink_template_id ad_slink_type anonymization_id \
    app_id app_name app_push_channel app_push_msg_content app_push_msg_title app_push_service_name \
    app_remote_config app_state app_version asa_adservices_info bot_name brand browser browser_version \
    carrier channel_device_info city country deeplink_match_fail_reason deeplink_options deeplink_url \
    device_id device_type element_class_name element_content element_id element_name element_path \
    element_selector element_target_url element_type event_session_id first_browser_charset \
    first_browser_language first_referrer first_referrer_host first_search_keyword \
    first_traffic_source_type geo_coordinate_system ios_install_source ip latest_landing_page \
    latest_referrer latest_referrer_host latest_sa_utm latest_scene latest_search_keyword \
    latest_sf_source latest_share_distinct_id latest_share_method latest_share_url_path \
    latest_traffic_source_type latest_utm_campaign latest_utm_content latest_utm_medium \
    latest_utm_source latest_utm_term latest_wx_ad_callbacks latest_wx_ad_click_id \
    latest_wx_ad_hash_key lib lib_detail lib_method lib_version mac_serial_id manufacturer model \
    mp_client_app_version mp_client_basic_library_version name network_type os os_version province \
    referrer referrer_host referrer_title sa_channel_landing_url_error sat_event_track_id scene \
    screen_name screen_orientation search_keyword search_keyword_id search_keyword_id_type \
    sf_channel_category sf_channel_service_name sf_close_type sf_fail_reason sf_lib_version sf_link_url \
    sf_msg_content sf_msg_element_action sf_msg_element_content sf_msg_element_type sf_msg_image_url \
    sf_msg_title sf_plan_type sf_platform_tag sf_source share_distinct_id share_method share_url_path \
    title track_signup_original_id url url_host url_path url_query user_agent utm_campaign utm_content \
    utm_matching_type utm_medium utm_source utm_term";

const NUMBERS: &str = "\
    event_duration latitude longitude page_height page_resource_size page_x page_y screen_height \
    screen_width search_keyword_id_hash timezone_offset viewport_height viewport_position viewport_width";

const BOOLS: &str = "\
    ios_install_disable_callback is_channel_callback_event is_first_day is_first_time is_login_id \
    resume_from_background sat_awake_from_deeplink sat_has_installed_app sf_succeed wifi";

const DATETIMES: &str = "first_visit_time signup_time";

const LISTS: &str = "data_ingestion_source device_id_list lib_plugin_version";

/// The SDKs give these more than one type, or pass on whatever a server gave them.
const UNTYPED: &str = "\
    ad_custom_data_type ad_dynamic_slink_status ad_slink_id element_position latest_share_depth \
    sat_slink_custom_params sf_audience_id sf_channel_id sf_enter_plan_time sf_msg_action_id sf_msg_id \
    sf_plan_id sf_plan_strategy_id sf_section_id sf_strategy_unit_id share_depth";

/// An identity is a property of users. A mini program's have its app's ID in their names.
const IDENTITIES: &str = "\
    ali_mp_id android_id android_uuid anonymous_id baidu_mp_id byte_mp_id cookie_id email feishu_mp_id \
    idfa idfv ios_uuid login_id mac_serial_id mac_uuid mobile qq_mp_id taobao_uuid xhs_mp_id";

/// `None` if `name` is no preset, and else its type if that is known.
pub fn property(name: &str) -> Option<Option<PropertyType>> {
    let bare = name.strip_prefix('$')?;
    let has = |list: &str, name| list.split_ascii_whitespace().any(|preset| preset == name);
    if let Some(identity) = bare.strip_prefix("identity_") {
        let is_known = has(IDENTITIES, identity) || identity.starts_with("mp_");
        return is_known.then_some(Some(PropertyType::String));
    }
    let lists = [
        (STRINGS, Some(PropertyType::String)),
        (NUMBERS, Some(PropertyType::Number)),
        (BOOLS, Some(PropertyType::Bool)),
        (DATETIMES, Some(PropertyType::Datetime)),
        (LISTS, Some(PropertyType::List)),
        (UNTYPED, None),
    ];
    lists.into_iter().find(|(list, _)| has(list, bare)).map(|(_, kind)| kind)
}

#[inline]
#[rustfmt::skip]
pub fn is_event(name: &str) -> bool {
    matches!(
        name,
        "$ABTestTrigger" | "$AdAppDeferredDeepLinkJump" | "$AdDynamicSlinkCreate" | "$AppClick"
            | "$AppDataTrackingClose" | "$AppDeeplinkLaunch" | "$AppDeeplinkMatchedResult" | "$AppEnd"
            | "$AppInstall" | "$AppInteract" | "$AppPageLeave" | "$AppPushClick"
            | "$AppRemoteConfigChanged" | "$AppStart" | "$AppStartPassively" | "$AppViewScreen"
            | "$BindID" | "$ChannelDebugInstall" | "$ChannelLinkReaching" | "$MPAddFavorites"
            | "$MPClick" | "$MPHide" | "$MPLaunch" | "$MPPageLeave" | "$MPShare" | "$MPShow"
            | "$MPViewScreen" | "$pageview" | "$PlanPopupClick" | "$PlanPopupDisplay" | "$SignUp"
            | "$UnbindID" | "$WebClick" | "$WebPageLeave" | "$WebPageLoad" | "$WebStay"
    )
}

/// The type that the property `name` has on every server, if it is a preset of a known type.
pub fn preset_type(name: &str) -> Option<PropertyType> {
    property(name).flatten()
}
